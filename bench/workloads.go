package main

import (
	"os"
	"slices"
	"strings"
)

// workload is a program that works on demand.
type workload struct {
	name string
	args []string
}

var (
	netty   = workload{"Netty", []string{"Shop", "Netty"}}
	virtual = workload{"virtual threads", []string{"Shop", "virtual"}}
)

// chosenWorkloads are all, or those whose names have the value of PROGRAM in them.
func chosenWorkloads() []workload {
	return slices.DeleteFunc([]workload{
		{"javac", []string{"Program", "javac", "0", scratch, "java.sql"}}, {"H2", []string{"Program", "H2", "0"}},
		{"Lucene", []string{"Program", "Lucene", "0"}}, netty, {"XSLT", []string{"Program", "XSLT", "0"}},
	}, func(w workload) bool { return !strings.Contains(w.name, os.Getenv("PROGRAM")) })
}

// start gives JVMs that run side by side a number each, for their files.
func (w workload) start(p profiler, number int) *driven {
	d := p.drive(number, append([]string{"-Xms512m", "-Xmx512m", "-Xmn128m"}, w.args...)...)
	if slices.Contains(w.args, "Shop") {
		d.connect()
	}
	d.work()
	return d
}
