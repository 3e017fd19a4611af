package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"jprof/internal/shared/schema"
)

// Filter chooses classes. Its zero value takes the application's.
type Filter struct{ include *regexp.Regexp }

// jdk has the prefixes of the JDK's classes, for those that its own loaders do not define.
var jdk = []string{"java/", "jdk/", "sun/", "com/sun/tools/", "com/sun/source/", "com/sun/jdi/", "com/sun/proxy/"}

// neverTraced has the prefixes of the classes that the probes, or the JVM's own calls into Java, depend on.
var neverTraced = []string{
	schema.ProbeClass, "java/lang/Thread", "java/lang/VirtualThread", "java/lang/BaseVirtualThread", "java/lang/ref/", "java/lang/invoke/",
	"jdk/internal/misc/", "jdk/internal/vm/", "jdk/internal/reflect/", "sun/misc/Unsafe", "sun/reflect/", "java/lang/StackOverflowError",
}

// NewFilter takes names as Java spells them, in which * is any text. A name also covers the classes nested in
// it, or the package and those beneath it.
func NewFilter(patterns []string) Filter {
	if patterns == nil {
		return Filter{}
	}
	var parts []string
	for _, p := range patterns {
		parts = append(parts, strings.ReplaceAll(regexp.QuoteMeta(strings.ReplaceAll(p, ".", "/")), `\*`, ".*"))
	}
	return Filter{regexp.MustCompile(`(?s)^(?:` + strings.Join(parts, "|") + `)(?:$|[$/])`)}
}

// MayCoverJDK reports whether the user has named classes, which may be the JDK's.
func (f Filter) MayCoverJDK() bool { return f.include != nil }

// Covers takes a name such as java/util/HashMap.
func (f Filter) Covers(class string, builtIn bool) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(class, prefix) }
	switch {
	case class == "java/lang/Object" || begins("[") || strings.Contains(class, "$$Lambda") || slices.ContainsFunc(neverTraced, begins):
		return false
	case f.include != nil:
		return f.include.MatchString(class)
	}
	return !builtIn && !slices.ContainsFunc(jdk, begins)
}
