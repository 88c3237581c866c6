package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"arbiter/internal/catalog"
	"arbiter/internal/domain/savepoints"
)

func (inv *invocation) switchSavepointCommand() *cobra.Command {
	var request savepoints.SwitchRequest
	command := &cobra.Command{
		Use:   "switch",
		Short: "Switch the data to match the current git branch",
		Args:  cobra.NoArgs,
		Long: `Run this after "git switch". It saves the data for the previous branch, and
restores the newest savepoint of the current branch. A branch with no savepoint
keeps the data, unless it lacks one of the data's migrations and another
branch's savepoint fits it. "arbiter undo" takes back a switch.`,
		Example: "  git switch main && arbiter savepoint switch",
	}
	savepointProjectFlag(command, &request.ScopeRef)
	waitFlag(command, &request.WaitTimeout)
	command.Flags().BoolVar(&request.KeepData, "keep-data", false, "keep the current data, and restore nothing")
	return changeCommandWithReply(inv, command, func([]string) (catalog.Request[savepoints.SwitchReply], error) {
		return catalog.NewRequestWithReply(inv.app.Savepoints().PlanSwitch, request), nil
	}, nil)
}

// branchAndCommit formats what was checked out when a savepoint was taken, as in "main@1a2b3c4".
func branchAndCommit(s savepoints.Savepoint) string {
	if s.Commit == "" {
		return cmp.Or(s.Branch, "-")
	}
	return fmt.Sprintf("%s@%.7s", cmp.Or(s.Branch, "detached"), s.Commit)
}
