package collapsed

import (
	"regexp"
	"strings"
)

// className matches byte[], String and java.util.HashMap$Node, but neither a method nor a C function
// such as SyS_read.
var className = regexp.MustCompile(`\[\]$|^(?:[\w$]+\.)*[A-Z][A-Za-z0-9$]*(?:/\w+)?$`)

// leavesAreClasses recognises async-profiler's files of allocations and of locks. There every stack
// ends in the class of the object, with _[k] for an allocation outside a TLAB and _[i] otherwise. In
// other files those suffixes mean a kernel frame and an inlined method. Not every class follows
// Java's naming convention, so the majority decides.
func leavesAreClasses(text string) bool {
	lead := 0
	for text != "" {
		var line string
		line, text = cutLine(text)
		if !hasStack(line) {
			continue
		}
		stack, _ := cutCount(line)
		switch class, ok := cutClass(stack[strings.LastIndexByte(stack, ';')+1:]); {
		case !ok:
			return false
		case className.MatchString(class):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func cutClass(frame string) (class string, ok bool) {
	frame = strings.TrimSpace(frame)
	if class, ok = strings.CutSuffix(frame, inlinedSuffix); !ok {
		class, ok = strings.CutSuffix(frame, kernelSuffix)
	}
	return class, ok && class != ""
}
