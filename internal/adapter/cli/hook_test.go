package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"arbiter/internal/testkit"
)

// The gate does not import the commands, so it has its own list of their flags.
func TestNoFlagHidesAPersonsCommandFromTheGate(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, name := range []string{"approve", "spec approve", "allow", "reject", "ui"} {
		command, _, err := Commands().Find(strings.Fields(name))
		testkit.Must(t, err)
		check := func(flag *pflag.Flag) {
			for _, spelling := range []string{"--" + flag.Name, "-" + flag.Shorthand} {
				if flag.NoOptDefVal != "" || spelling == "-" {
					continue
				}
				line := fmt.Sprintf("arbiter %s 3 %s x", spelling, name)
				m.stdin = fmt.Sprintf(`{"tool_name": "Bash", "tool_input": {"command": %q}}`, line)
				if got := m.run("hook gate"); !strings.Contains(got.Stderr, "only a person runs `arbiter "+name+"`") {
					t.Errorf("`%s` is not refused: %+v", line, got)
				}
			}
		}
		command.LocalFlags().VisitAll(check)
		command.InheritedFlags().VisitAll(check)
	}
}
