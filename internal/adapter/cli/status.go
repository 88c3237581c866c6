package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"arbiter/internal/change"
	"arbiter/internal/domain/hostnames"
	"arbiter/internal/domain/lifecycle"
	"arbiter/internal/domain/overview"
	"arbiter/internal/domain/portfix"
	"arbiter/internal/domain/projects"
	"arbiter/internal/inbox"
)

func (inv *invocation) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [ID]",
		Short: "Show this project's services, addresses and pending approvals",
		Args:  cobra.MaximumNArgs(1),
		Long: `Plain "arbiter" does the same. Outside a project, it shows the machine's ports.
With an ID, it shows that change, spec or ADR.`,
		Example: `  arbiter status
  arbiter status 3f2a91c0  # the plan and result of one change`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return inv.showOverview(cmd.Context())
			}
			if isRecordID(args[0]) {
				return inv.showRecord(cmd.Context(), args[0])
			}
			query := inbox.ApprovalQuery{ApprovalRef: inbox.ApprovalRef{ApprovalID: args[0]}}
			approval, err := inv.app.Inbox().Get(cmd.Context(), query)
			return show(inv, approval, err, renderApproval)
		},
	}
}

// showOverview shows the Compose project around the working directory, or the machine's ports outside any project.
func (inv *invocation) showOverview(ctx context.Context) error {
	status, err := inv.app.Overview().Status(ctx)
	if err != nil {
		return err
	}
	if status.Project != nil {
		defer inv.warnUnlessJSON(status.Project.Warnings)
	} else if status.PortList != nil {
		defer inv.warnUnlessJSON(status.Warnings)
	}
	return show(inv, status, nil, renderOverview)
}

func renderOverview(p *printer, status overview.Status) {
	if status.Project != nil {
		renderProjectStatus(p, *status.Project)
	} else if status.PortList != nil {
		renderPortOwners(p, status.Ports)
		renderOwnDevServers(p, status)
		p.line("\n%s", p.paint(dim, "In a Compose project, `arbiter up` starts it on free ports. See `arbiter --help`."))
	}
	if status.Gated {
		if status.Project != nil {
			p.line("")
		}
		renderRecords(p, status.Artifacts)
		renderOwnDevServers(p, status)
	}
	for _, c := range status.SentBack {
		p.section(c.ID+"  "+c.Title, []string{c.Returned.String()})
	}
	if len(status.Approvals) > 0 {
		p.line("")
		renderInbox(p, status.Approvals)
	}
}

func renderProjectStatus(p *printer, status lifecycle.Status) {
	p.line("%s  %s\n", p.paint(bold, status.Name), p.path(status.Path))
	var rows [][]string
	for _, service := range status.Services {
		detail := cmp.Or(service.Detail, "no container")
		if slices.Contains([]projects.State{projects.Finished, projects.Crashed, projects.Asleep}, service.Condition) {
			detail += ", " + string(service.Condition)
		} else if service.Condition == projects.Exited {
			detail += ", finished or stopped"
		}
		rows = append(rows, []string{service.Name, detail})
	}
	p.table([]string{"SERVICE", "STATE"}, rows)
	renderAddresses(p, status.Addresses)
	renderDevServers(p, status.DevServers)
	renderNamedURLs(p, status.NamedAddress, status.Addresses, status.DevServers)
	renderFocus(p, status.Focus)
	if status.Health.State == projects.Asleep && status.RouterRunning {
		p.line("\nA request to %s wakes it.", status.NamedURL)
	}
	renderConflicts(p, status.Conflicts)
	switch {
	case slices.ContainsFunc(status.Conflicts, func(c portfix.Conflict) bool { return c.NeedsEdit }):
		p.line("\nArbiter cannot settle all of that with other port numbers. Change the lines shown, then run `arbiter up`.")
	case slices.ContainsFunc(status.Conflicts, func(c portfix.Conflict) bool { return c.Live }):
		p.line("\nTo fix that and start the project, run `arbiter up`.")
	case len(status.Conflicts) > 0:
		p.line("\nTo fix that, run `arbiter prepare`.")
	default:
		p.line("\nNo conflicts.")
	}
}

// renderOwnDevServers shows the dev servers of a checkout that has no Compose project.
func renderOwnDevServers(p *printer, status overview.Status) {
	renderDevServers(p, status.DevServers)
	if status.NamedAddress != nil {
		renderNamedURLs(p, *status.NamedAddress, nil, status.DevServers)
	}
}

// renderNamedURLs lists the host names that work now. While no router runs, it says how to start one.
func renderNamedURLs(p *printer, named hostnames.NamedAddress, addresses []change.Address, servers []projects.DevServer) {
	var rows [][]string
	add := func(service, url string) {
		if url != "" && !slices.ContainsFunc(rows, func(row []string) bool { return row[1] == url }) {
			rows = append(rows, []string{service, url})
		}
	}
	for _, a := range addresses {
		add(a.Service, a.NamedURL)
	}
	for _, server := range servers {
		if server.Running {
			add(server.Name, server.NamedURL)
		}
	}
	switch {
	case len(rows) == 0:
	case named.RouterRunning:
		p.line("")
		p.table([]string{"NAME", "NAMED ADDRESS"}, rows)
	default:
		renderNoRouter(p, named.NamedURL)
	}
}

// renderNoRouter says how to make a host name answer.
func renderNoRouter(p *printer, namedURL string) {
	p.line("\n%s", p.paint(dim, "To use "+namedURL+", run `arbiter open`. It starts Arbiter's server, which answers that name."))
}

func renderDevServers(p *printer, servers []projects.DevServer) {
	if len(servers) == 0 {
		return
	}
	var rows [][]string
	for _, server := range servers {
		state := "not running"
		if server.Running {
			state = "running"
		}
		rows = append(rows, []string{server.Name, cmp.Or(server.URL, server.Address().Address), state})
	}
	p.line("")
	p.table([]string{"DEV SERVER", "ADDRESS", "STATE"}, rows)
}
