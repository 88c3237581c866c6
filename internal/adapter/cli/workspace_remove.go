package cli

import (
	"github.com/spf13/cobra"

	"arbiter/internal/catalog"
	"arbiter/internal/domain/workspaces"
)

func (inv *invocation) workspaceRemoveCommand() *cobra.Command {
	var request workspaces.RemoveRequest
	command := &cobra.Command{
		Use:     "remove [NAME...]",
		Aliases: []string{"rm"},
		Short:   "Remove workspaces, with their containers, data and images",
		Args:    cobra.ArbitraryArgs,
		Long:    `Each workspace is saved first, so "arbiter undo" brings it back.`,
		Example: `  arbiter workspace remove fix-login
  arbiter workspace remove --merged`,
	}
	command.Flags().BoolVar(&request.Merged, "merged", false, "remove the workspaces that are merged into the default branch")
	command.Flags().BoolVar(&request.Force, "force", false, "remove even a workspace with unsaved work (not allowed for agents)")
	command.Flags().BoolVar(&request.KeepWorktree, "keep-worktree", false,
		"keep the worktree and the branch, for a tool that removes them itself")
	return inv.changeCommand(command, func(args []string) (catalog.Request[catalog.Proposal], error) {
		request.Names = args
		return catalog.NewRequest(inv.app.Workspaces().PlanRemove, request), nil
	})
}
