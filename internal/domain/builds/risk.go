package builds

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"arbiter/internal/change"
)

// signs are words that, in this order in one command, show what it can cost. Alternatives are separated by a bar.
var signs = []struct {
	risk  change.Risk
	words []string
}{
	{change.Destructive, []string{
		"down -v|--volumes", "volume rm|remove|prune", "system prune", "rm -r|--recursive", "dropdb", "drop database|table|schema", "truncate", "manage.py flush",
		"flushall|flushdb", "reset --hard", "git clean", "db:drop|db:reset|migrate:fresh|ecto.drop|ecto.reset", "migrate reset", "terraform|tofu|pulumi destroy", "mkfs|shred",
	}},
	{change.HighRisk, []string{"rm|rmi|prune|delete|-delete|destroy|kill|pkill|killall|sudo|down|push|publish|deploy|ssh", "terraform|tofu|kubectl apply"}},
	{change.MediumRisk, []string{"up|start|stop|restart|migrate|install"}},
}

// names are what the words of a target's name promise. Any other name promises nothing, and is HIGH_RISK.
var names = []struct {
	risk  change.Risk
	words string
}{
	{change.HighRisk, "clean|prune|delete|destroy|reset|drop|wipe|nuke|purge|deploy|release"},
	{change.LowRisk, "test|tests|lint|check|vet|format|fmt|help"},
	{change.MediumRisk, "dev|start|stop|restart|up|build|logs"},
}

var (
	harmless    = []string{"echo", "printf", "true", ":", "ls", "pwd", "test", "["}
	longRunning = []string{"uvicorn|gunicorn|runserver|nodemon", "npm|pnpm|yarn|bun|next dev|start", "logs|tail -f|--follow", "rails server|s"}
)

// call is the words of one command, with those inside its quotes, as in sh -c "...".
type call []string

// callsIn splits a line of shell. What the parser cannot read is taken as one command.
func callsIn(line string) []call {
	words := func(text string) call {
		return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|(),", r) })
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return []call{append(call{"unreadable"}, words(line)...)}
	}
	var calls []call
	piped := strings.Contains(line, "|")
	for node := range syntax.Preorder(file) {
		if command, ok := node.(*syntax.CallExpr); ok && len(command.Args) > 0 {
			found := words(line[command.Args[0].Pos().Offset():command.End().Offset()])
			if len(found) > 0 && slices.Contains(harmless, found[0]) && !piped {
				found = found[:1] // what it prints is only text
			}
			calls = append(calls, found)
		}
	}
	return slices.DeleteFunc(calls, func(c call) bool { return len(c) == 0 })
}

func isWord(word, wanted string) bool {
	word = strings.ToLower(word)
	// -r stands for any cluster of short flags that has it.
	if len(wanted) == 2 && wanted[0] == '-' && len(word) > 1 && len(word) <= 4 && word[0] == '-' && word[1] != '-' {
		return strings.Contains(word, wanted[1:])
	}
	return word == wanted || (strings.HasPrefix(word, "/") || strings.HasPrefix(word, "./")) && path.Base(word) == wanted
}

// shows returns the words that match a sign, or nothing.
func (c call) shows(sign string) string {
	var matched []string
	for alternatives := range strings.FieldsSeq(sign) {
		i := slices.IndexFunc(c, func(word string) bool {
			return slices.ContainsFunc(strings.Split(alternatives, "|"), func(wanted string) bool { return isWord(word, wanted) })
		})
		if i < 0 {
			return ""
		}
		matched, c = append(matched, c[i]), c[i+1:]
	}
	return strings.Join(matched, " ")
}

// risk is READ_ONLY if the command shows no sign.
func (c call) risk() (change.Risk, string) {
	for _, row := range signs {
		for _, sign := range row.words {
			if words := c.shows(sign); words != "" {
				return row.risk, words
			}
		}
	}
	return change.ReadOnly, ""
}

func (c call) neverEnds() bool {
	return slices.ContainsFunc(longRunning, func(sign string) bool { return c.shows(sign) != "" }) ||
		c.shows("compose|docker-compose up") != "" && c.shows("up -d|--detach|--wait|--abort-on-container-exit|--exit-code-from") == ""
}

func riskOfName(target string) (change.Risk, bool) {
	words := call(strings.FieldsFunc(strings.ToLower(target), func(r rune) bool { return strings.ContainsRune("-_./", r) }))
	for _, row := range names {
		if words.shows(row.words) != "" {
			return row.risk, true
		}
	}
	return change.HighRisk, false
}
