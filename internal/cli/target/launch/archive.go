package launch

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// archiveFlag matches the flags with which a JVM writes a class data sharing archive. HotSpot then exits
// before it loads any native agent, so the agent cannot report it.
var archiveFlag = regexp.MustCompile(`-XX:(\+AutoCreateSharedArchive|ArchiveClassesAtExit|\+RecordDynamicDumpInfo)|-Xshare:dump`)

// ArchiveConflict explains why a command has failed under the agent, if one of those flags is in its
// words, in a small file that they name, such as a script or an argument file, or in a variable for JVMs.
func ArchiveConflict(command []string) error {
	program, _ := exec.LookPath(command[0])
	texts := []string{smallFile(program)}
	for _, word := range command {
		texts = append(texts, word, smallFile(strings.TrimPrefix(strings.TrimPrefix(word, "@"), "-XX:VMOptionsFile=")))
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_OPTIONS") || strings.HasSuffix(name, "_OPTS") {
			texts = append(texts, value)
		}
	}
	flag := archiveFlag.FindString(strings.Join(texts, " "))
	if flag == "" {
		return nil
	}
	cure := "leave the flag out while you profile"
	if strings.HasSuffix(flag, "AutoCreateSharedArchive") {
		cure = "run it once without jprof, so that the archive is up to date, or " + cure
	}
	return fmt.Errorf("a JVM that writes a class data archive refuses to start with an agent, and the command has %s; %s", flag, cure)
}

func smallFile(path string) string {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}
