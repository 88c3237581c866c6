package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"arbiter/internal/app"
	"arbiter/internal/change"
	"arbiter/internal/inbox"
)

func (inv *invocation) allowCommand() *cobra.Command {
	var request inbox.GrantRequest
	var limit int
	command := &cobra.Command{
		Use:   "allow ACTION [PROJECT|STACK]",
		Short: "Let agents run an action without asking, for a limited time",
		Args:  cobra.RangeArgs(1, 2),
		Long: `This creates a grant, which lasts until it expires or you revoke it.

The action "workspaces" lets agents create, run and reset this repository's
workspaces, run commands in their containers, and remove the workspaces that
agents created. The containers may have only the privileges that the main
checkout has now.

ACTION is one of: ` + commaList(app.Catalog().GrantableActions()) + ".",
		Example: "  arbiter allow up --for 8h\n  arbiter allow restart shop\n  arbiter allow workspaces --for 8h --max 10",
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Action, request.Identifier = change.Action(args[0]), firstArg(args[1:])
			if cmd.Flags().Changed("max") {
				request.Max = &limit
			}
			grant, err := inv.app.Inbox().Allow(cmd.Context(), request)
			return show(inv, grant, err, renderGiven)
		},
	}
	command.Flags().BoolP("yes", "y", false, "ignored, because this command never asks")
	command.Flags().StringVar(&request.For, "for", "1h", "how long, such as 30m, 8h or 7d")
	command.Flags().IntVar(&limit, "max", 0, "the most workspaces that agents may have at once (default 10, or the current limit)")
	return command
}

// renderGiven says what a grant that has just been given allows.
func renderGiven(p *printer, g change.Grant) {
	allowed := fmt.Sprintf("run %s in %s", g.Action, g.Project.Name)
	if g.Max > 0 {
		allowed = fmt.Sprintf("create and use %s of %s, up to %d at a time, and remove their own,", g.Action, g.Project.Name, g.Max)
	}
	p.line("Agents may %s for %s. To end that sooner, run `arbiter grants revoke %s`.",
		allowed, shortDuration(time.Until(g.ExpiresAt)), g.ID.Short())
	var privileges []string
	for _, privilege := range g.Privileges {
		privileges = append(privileges, privilege.String())
	}
	p.section("It covers what the main checkout has now", privileges)
}

func renderOffer(p *printer, offer change.GrantOffer) {
	p.line("To %s, run `%s` there.", offer.Summary, offer.Command())
}

// confirmOrAllow is confirm for a pending approval. If that offers a grant, the user can also answer "a" to give it.
func (inv *invocation) confirmOrAllow(ctx context.Context, id change.ID, interrupts <-chan os.Signal) (bool, error) {
	approval, err := inv.app.Inbox().Find(ctx, string(id))
	if err != nil {
		return false, err
	}
	if approval.GrantOffer == nil {
		return inv.confirm(interrupts), nil
	}
	offer := *approval.GrantOffer
	err = showOn(inv, inv.Stderr, offer, func(p *printer, offer change.GrantOffer) {
		p.line("\nAnswer a to go ahead, and also %s (`%s`).", offer.Summary, offer.Command())
	})
	if err != nil {
		return false, err
	}
	if answer := inv.readAnswer("Go ahead? [y/N/a] ", interrupts); answer != "a" && answer != "allow" {
		return isYes(answer), nil
	}
	grant, err := inv.app.Inbox().AcceptOffer(ctx, offer)
	if err != nil {
		return false, err
	}
	return true, showOn(inv, inv.Stderr, grant, renderGiven)
}

func (inv *invocation) grantsCommand() *cobra.Command {
	command := simpleCommand(inv, "grants", "List what agents may do without asking",
		featureCall((*app.Services).Inbox, inbox.API.Grants), struct{}{}, renderGrants)
	command.AddCommand(&cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a grant",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			grant, err := inv.app.Inbox().Revoke(cmd.Context(), inbox.GrantRef{GrantID: args[0]})
			return show(inv, grant, err, func(p *printer, g change.Grant) {
				p.line("Revoked the grant for %s in %s.", g.Action, g.Project.Name)
			})
		},
	})
	return command
}

func renderGrants(p *printer, list inbox.GrantList) {
	header := []string{"ID", "ACTION", "PROJECT", "LEFT", "USES", "FROM"}
	if slices.ContainsFunc(list.Grants, func(g change.Grant) bool { return g.Used != nil }) {
		header = append(header, "LIMIT")
	}
	var rows [][]string
	for _, g := range list.Grants {
		limit := ""
		if g.Used != nil {
			limit = fmt.Sprintf("%d of %d used", *g.Used, g.Max)
		}
		rows = append(rows, []string{
			g.ID.Short(), string(g.Action), g.Project.Name, shortDuration(time.Until(g.ExpiresAt)), strconv.Itoa(g.Uses),
			g.GrantedBy.Name, limit,
		}[:len(header)])
	}
	p.tableOr("No grant is active.", header, rows)
}
