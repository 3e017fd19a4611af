package collapsed

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
)

// Write prints each distinct stack once, in the order of names, with its value of the selected type.
func Write(w io.Writer, m *model.Profile) error {
	if err := m.CheckAreas(); err != nil {
		return err
	}
	groups := m.Group(model.ByMethod)
	names := make([]string, len(groups.Names))
	for i, name := range groups.Names {
		names[i] = escape(name)
	}
	tree, out := groups.Tree(false), bufio.NewWriter(w)
	type context struct{ node, length int }
	var line []byte
	open := []context{{0, 0}}
	for n, weight := range tree.Weights(m.Selected) {
		if n == 0 {
			continue
		}
		for open[len(open)-1].node != int(tree.Parent[n]) {
			open = open[:len(open)-1]
		}
		line = line[:open[len(open)-1].length]
		if len(line) > 0 {
			line = append(line, ';')
		}
		line = append(line, names[tree.Group[n]]...)
		open = append(open, context{n, len(line)})
		if weight.Self != 0 {
			line = append(strconv.AppendInt(append(line, ' '), weight.Self, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// escape makes sure that a name reads back as one frame, and not as a comment.
func escape(name string) string {
	name = strings.ReplaceAll(display.Escape(name), ";", `\x3b`)
	if rest, ok := strings.CutPrefix(strings.TrimLeftFunc(name, isPadding), "#"); ok {
		return `\x23` + rest
	}
	return name
}
