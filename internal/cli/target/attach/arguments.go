package attach

import (
	"os"
	"path"
	"slices"
	"strings"
)

// arguments are those of the JVM itself, in the order in which they take effect. Its counters have
// them, up to some length. The rest are found where the launcher and the JVM found them.
func (p *Process) arguments() []string {
	const longestCounter = 1024
	known := p.counters.Strings["java.rt.vmArgs"]
	var words []string
	for flag := range strings.FieldsSeq(p.counters.Strings["java.rt.vmFlags"]) {
		words = append(words, "-XX:"+flag)
	}
	words = append(words, strings.Fields(known)...)
	if p.counters.Strings != nil && len(known) < longestCounter {
		return words
	}
	environment, _ := p.proc.Environ()
	variable := func(name string) []string {
		for _, entry := range environment {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return p.expand(split(value))
			}
		}
		return nil
	}
	own, _ := p.commandLine()
	return slices.Concat(words, variable("JAVA_TOOL_OPTIONS"), variable("JDK_JAVA_OPTIONS"), own, variable("_JAVA_OPTIONS"))
}

func (p *Process) commandLine() (jvm, program []string) {
	words, _ := p.proc.CmdLine()
	return splitCommand(p.expand(words[min(1, len(words)):]))
}

// splitCommand divides the launcher's arguments at the main class, jar or module.
func splitCommand(words []string) (jvm, program []string) {
	takeValues := []string{
		"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules", "--add-opens",
		"--add-exports", "--add-reads", "--patch-module", "--limit-modules", "--enable-native-access", "--source",
	}
	for i := 0; i < len(words); i++ {
		if slices.Contains(takeValues, words[i]) {
			i++
		} else if !strings.HasPrefix(words[i], "-") {
			return words[:i], words[i:]
		}
	}
	return words, nil
}

// expand puts the words of a file of arguments in the place of its name.
func (p *Process) expand(words []string) (expanded []string) {
	const largest = 1 << 20
	for _, word := range words {
		name, isFile := strings.CutPrefix(word, "@")
		if !isFile {
			name, isFile = strings.CutPrefix(word, "-XX:VMOptionsFile=")
		}
		if !isFile {
			expanded = append(expanded, word)
			continue
		}
		if !path.IsAbs(name) {
			folder, _ := os.Readlink(p.path("cwd"))
			name = path.Join(folder, name)
		}
		text, _ := p.readFile(name, largest)
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			expanded = append(expanded, split(line)...)
		}
	}
	return expanded
}

// split is good enough to find flags, none of which has a space or a quote in it.
func split(text string) []string {
	return strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(text))
}

// isSet gives the value of a boolean flag, whose last mention counts.
func isSet(arguments []string, flag string, byDefault bool) bool {
	for _, word := range slices.Backward(arguments) {
		switch {
		case word == "-XX:+"+flag || word == "-Xrs" && flag == "ReduceSignalUsage":
			return true
		case word == "-XX:-"+flag:
			return false
		}
	}
	return byDefault
}

// Command is the main class, jar or module, and its arguments.
func (p *Process) Command() []string {
	command := p.counters.Strings["sun.rt.javaCommand"]
	// The path of a jar may have spaces, and is the whole class path.
	if jar := p.counters.Strings["java.property.java.class.path"]; strings.HasSuffix(jar, ".jar") && strings.HasPrefix(command+" ", jar+" ") {
		return append([]string{jar}, strings.Fields(command[len(jar):])...)
	}
	if words := strings.Fields(command); len(words) > 0 {
		return words
	}
	if _, program := p.commandLine(); len(program) > 0 && p.launcher {
		return program
	}
	return []string{p.Name}
}
