package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"arbiter/internal/adapter/mcp"
	"arbiter/internal/app"
	"arbiter/internal/change"
	"arbiter/internal/fault"
)

func (s *session) mcpCommand() *cobra.Command {
	var names []string
	command := &cobra.Command{
		Use: "mcp", Short: "Serve Arbiter's tools to a coding agent, over stdio", Args: cobra.NoArgs,
		Example: "  claude mcp add arbiter -- arbiter mcp",
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.json = false // stdout is the protocol's alone
			for _, name := range names {
				if name != string(app.Machine) && name != "all" {
					return fault.New(fault.Invalid, "there is no toolset called %q", name).Try("Use --tools machine or --tools all.")
				}
			}
			return mcp.Serve(cmd.Context(), s.app, []app.Toolset{app.Machine}, s.Stdin, s.Stdout)
		},
	}
	command.Flags().StringSliceVar(&names, "tools", []string{string(app.Machine)}, "toolsets to offer: machine, or all")
	return command
}

func (s *session) applyCommand() *cobra.Command {
	return &cobra.Command{
		Use: app.ApplyCommand + " ID", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return s.app.Apply(ctx, change.ID(args[0]))
		},
	}
}
