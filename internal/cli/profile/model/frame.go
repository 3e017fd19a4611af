package model

import (
	"path"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Kind says what sort of code a frame runs.
type Kind string

// Kinds.
const (
	Java   Kind = "java"
	Native Kind = "native"
	Stub   Kind = "stub"
	Kernel Kind = "kernel"
	Marker Kind = "marker"
)

// Frame is a method at a line.
type Frame struct {
	Name    string
	File    string
	Line    int
	Library string // of a native frame
	Kind    Kind
	Inlined bool // into its caller
}

// appendFrames adds the frames of a location, outermost first.
func appendFrames(frames []Frame, l *profile.Location) []Frame {
	mapping := ""
	if l.Mapping != nil {
		mapping = l.Mapping.File
	}
	lines := l.Line
	if len(lines) == 0 {
		lines = []profile.Line{{Function: &profile.Function{}}}
	}
	for i, line := range slices.Backward(lines) {
		f := Frame{Name: line.Function.Name, File: line.Function.Filename, Line: int(line.Line), Inlined: i < len(lines)-1}
		if f.Kind = kindOf(f, mapping); f.Kind == Native && mapping != "" {
			f.Library = path.Base(mapping)
		}
		if strings.TrimSpace(f.Name) == "" {
			f.Name = "<unknown>"
			if mapping != "" {
				f.Name = "[" + path.Base(mapping) + "]"
			}
		}
		frames = append(frames, f)
	}
	return frames
}

// kindOf goes by the mapping. Other tools often write none, which leaves the file and the name.
func kindOf(f Frame, mapping string) Kind {
	switch {
	case mapping == schema.JavaMapping:
		return Java
	case mapping == schema.StubMapping:
		return Stub
	case strings.HasPrefix(mapping, schema.KernelMapping):
		return Kernel
	case path.Ext(f.File) == ".java":
		return Java
	case mapping != "" || f.isGo():
		return Native
	case strings.HasPrefix(f.Name, "["):
		return Marker
	case strings.Contains(f.Name, ".") && !strings.Contains(f.Name, "::") && !strings.HasSuffix(f.Name, ".so"):
		return Java
	}
	return Native
}

func (f Frame) isGo() bool { return path.Ext(f.File) == ".go" }

// class is the Java class, Go receiver or C++ scope of the frame, or else what owns it.
func (f Frame) class() string {
	separator := "::"
	if f.Kind == Java || f.isGo() {
		separator = "."
	}
	if i := strings.LastIndex(f.Name, separator); i > 0 && f.Kind != Marker {
		return f.Name[:i]
	}
	return f.owner()
}

// pkg is the Java or Go package of the frame, or else what owns it.
func (f Frame) pkg() string {
	switch {
	case f.isGo():
		name, _, _ := strings.Cut(f.Name, "[")
		folder, last := path.Split(name)
		last, _, _ = strings.Cut(last, ".")
		return folder + last
	case f.Kind == Java:
		// Other tools end a hidden class with a slash and an address.
		class, _, _ := strings.Cut(f.class(), "$")
		if i := strings.LastIndexAny(class, "./"); i > 0 {
			return class[:i]
		}
		return "[default package]"
	}
	return f.owner()
}

func (f Frame) owner() string {
	switch {
	case f.Kind == Marker:
		return f.Name
	case f.Library != "":
		return "[" + f.Library + "]"
	}
	return "[" + string(f.Kind) + "]"
}
