// Command earlier measures the recompilation of code from before an attach: how close self times come to those of a
// JVM that has described all its code from the start, and what a service's latency notices. make bench runs it from
// the top of the repository, with JAVA_HOME set.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"
)

var (
	warm     = flag.Duration("warm", 45*time.Second, "how long each JVM works before the attach")
	record   = flag.Duration("record", 30*time.Second, "how long each recording lasts")
	interval = flag.Duration("interval", 10*time.Millisecond, "the sampling interval")
	only     = flag.String("only", "javac,H2,Netty,latency", "the parts to run")
	jvms     = flag.String("jvms", "exact,second-exact,recompiled,control", "the JVMs to run; the control has nothing compiled again")
	keep     = flag.String("keep", "", "a folder for the profiles; a JVM whose profile is there already is not run again")
	repeats  = flag.Int("repeats", 3, "the runs of the part latency")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	scratch, err := os.MkdirTemp("", "jprof-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	for part := range strings.SplitSeq(*only, ",") {
		switch part {
		case "javac", "H2", "Netty":
			err = compareSelfTimes(part, scratch)
		case "latency":
			for i := 0; i < *repeats && err == nil; i++ {
				err = compareLatencies(scratch)
			}
		default:
			err = fmt.Errorf("there is no part %q", part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
