package gate

import (
	"regexp"
	"slices"
	"strings"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/shell"
)

// personOnlyCommands are the arbiter subcommands that an agent may never run, in any repository.
var personOnlyCommands = []string{"approve", "spec approve", "allow", "reject", "ui"}

// flagsWithValue are those commands' flags that take a value. A flag may come before the name of its command.
var flagsWithValue = []string{
	"--approver", "--dispositions", "--for", "--host", "--log-format", "--max", "--port", "--reason", "-m", "--session", "--tools",
}

// checkPersonOnly refuses a command with which an agent would make a person's decision, or pass for a person. A command
// that could not be parsed is searched as plain text.
func (e *evaluation) checkPersonOnly(calls []shell.Call, command string, parseErr error) error {
	if parseErr != nil {
		commands := strings.ReplaceAll(strings.Join(personOnlyCommands, "|"), " ", `\s+`)
		pattern := regexp.MustCompile(`\barbiter\s+(` + commands + `)\b`)
		if match := pattern.FindStringSubmatch(command); match != nil {
			return personOnlyError(match[1])
		}
	}
	for _, call := range calls {
		if call.Args[0] != "arbiter" || slices.Contains(call.Args, "--help") || slices.Contains(call.Args, "-h") {
			continue
		}
		if verb := subcommandOf(call.Args[1:]); slices.Contains(personOnlyCommands, verb) {
			return personOnlyError(verb)
		}
		marksAgent := func(name string) bool { return name == "*" || slices.Contains(change.AgentMarkers, name) }
		if len(e.workLedgers) > 0 && slices.ContainsFunc(call.HiddenVars, marksAgent) {
			return fault.New(fault.Forbidden, "that hides from Arbiter that an agent is running it").
				Try("Run it with your environment as it is.")
		}
	}
	return nil
}

// subcommandOf returns the first argument that is neither a flag nor a flag's value. After "spec" it adds the next one.
func subcommandOf(args []string) string {
	for i, arg := range args {
		isValue := i > 0 && slices.Contains(flagsWithValue, args[i-1])
		if strings.HasPrefix(arg, "-") || isValue {
			continue
		}
		if arg == "spec" {
			return "spec " + subcommandOf(args[i+1:])
		}
		return arg
	}
	return ""
}

func personOnlyError(verb string) error {
	refusal := fault.New(fault.Forbidden, "only a person runs `arbiter %s`", verb)
	if strings.HasSuffix(verb, "approve") {
		return refusal.Try("Ask them to run it in their own terminal. " +
			"To ask them to sign a spec, use the approve tool or `arbiter spec request-sign-off ID`.")
	}
	return refusal.Try("Ask them to run it in their own terminal.")
}
