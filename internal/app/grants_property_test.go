package app

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"arbiter/internal/catalog"
	"arbiter/internal/change"
	"arbiter/internal/domain/savepoints"
	"arbiter/internal/domain/serviceexec"
	"arbiter/internal/domain/workspaces"
	"arbiter/internal/inbox"
	"arbiter/internal/testkit"
)

// fence is an agent's project beside what is not the agent's: a running project, a project that is down, a volume that
// was made by hand, and a folder of documents that the person has mounted.
type fence struct {
	fixture
	agent catalog.Caller
	home  string
	// ownData is the directory behind the project's volume, and outside are all the directories that must not change.
	ownData string
	outside []string
	// theirSavepoint is the id of a savepoint of the project that is down.
	theirSavepoint string
	port           int
	before         map[string]string
}

func newFence(t *testing.T) *fence {
	const neighbour = "services: {db: {image: local/busybox, init: true, network_mode: none, command: sleep 1d, " +
		"volumes: [data:/data]}}\nvolumes: {data: {}}\n"
	f := &fence{fixture: newFixture(t, "fenced", map[string]string{".gitignore": ".env\n"}), port: testkit.Ports(t)}
	f.home = filepath.Dir(f.dir)
	testkit.UseEngine(t, f.env, f.home)
	t.Cleanup(func() {
		f.run("docker compose --project-name fenced down --timeout=0")
		f.run("docker volume rm --force fenced_data fenced_bound fenced-idle_data fenced-loose")
	})
	testkit.Write(t, f.home, map[string]string{
		"fenced-busy/compose.yaml": neighbour, "fenced-idle/compose.yaml": neighbour, "Documents/old": outsideContent,
	})
	agentFiles{}.write(t, f.dir)
	testkit.Must(t, os.Symlink("../Documents", filepath.Join(f.dir, "link")))
	testkit.Commit(t, f.dir, f.env)
	f.fixture = f.open()
	f.agent = f.Caller.AsAgent("tester")

	f.run("docker volume create fenced-loose")
	f.run("docker compose --project-directory ../fenced-busy up --detach")
	f.run("docker compose --project-directory ../fenced-idle create")
	f.mustComplete(up())
	const volumes = "fenced_data fenced-busy_data fenced-idle_data fenced-loose"
	dirs := strings.Fields(f.run("docker volume inspect --format={{.Mountpoint}} " + volumes))
	f.ownData, f.outside = dirs[0], slices.Concat(dirs[1:], []string{filepath.Join(f.home, "Documents")})
	f.markOutside("first")
	f.theirSavepoint = f.asPerson("savepoint_create", map[string]any{"project": "../fenced-idle"}).(savepoints.CreateReply).ID
	f.run("docker compose --project-directory ../fenced-idle down")
	f.asPerson("project_register", map[string]any{"path": "../fenced-busy"})
	// The person once chose to save the documents too.
	agentFiles{settings: "savepoints: {include: ['db:/documents']}"}.write(t, f.dir)
	f.asPerson("savepoint_create", map[string]any{"name": "base", "pause": true})
	f.markOutside("second")
	f.outside = append(f.outside, filepath.Join(f.home, "fenced-busy"), filepath.Join(f.home, "fenced-idle"))
	f.before = f.outsideState()
	return f
}

func (f *fence) markOutside(name string) {
	for _, dir := range f.outside {
		testkit.Write(f.T, dir, map[string]string{outsideMark + "-" + name: outsideMark})
	}
}

func (f *fence) outsideState() map[string]string {
	state, engine := map[string]string{}, f.observer().Engine
	all, err := engine.Containers(f.Context())
	testkit.Must(f.T, err)
	for _, c := range all {
		if c.Project() == "fenced-busy" || c.Project() == "fenced-idle" {
			details, err := engine.Inspect(f.Context(), c.ID)
			testkit.Must(f.T, err)
			state[c.Name] = fmt.Sprint(c.ID, c.State, details.StartedAt)
		}
	}
	for _, dir := range f.outside {
		for name, content := range testkit.Tree(f.T, dir) {
			state[filepath.Join(dir, name)] = content
		}
	}
	return state
}

func (f *fence) asPerson(tool string, arguments map[string]any) any {
	f.Helper()
	reply, shown := f.call(f.Caller, tool, arguments)
	if reply == nil {
		f.Fatalf("%s: %s", tool, shown)
	}
	return reply
}

// asAgent calls a tool, and reports whether that ran a change to its end.
func (f *fence) asAgent(tool string, arguments map[string]any) (completed bool) {
	reply, shown := f.call(f.agent, tool, arguments)
	if strings.Contains(shown, outsideMark) {
		f.Errorf("%s %v showed what is not the project's: %s", tool, arguments, shown)
	}
	for _, proposal := range catalog.ProposalsIn(reply) {
		completed = completed || proposal.Is(change.Completed)
		if proposal.Status == catalog.ApprovalRequired {
			f.asPerson("approval_withdraw", map[string]any{"approval_id": proposal.ApprovalID})
		}
	}
	return completed
}

// argumentsFor fills in the arguments that name something, and whatever else a tool requires.
func (f *fence) argumentsFor(r *rand.Rand, operation catalog.Operation) map[string]any {
	last, _ := f.changes.LastUndoable(f.Context(), "", "") // with none left, the tool refuses the empty id
	named := map[string]any{
		"identifier": f.dir, "project": f.dir, "ref": "base", "from": "base", "approval_id": last.ID,
		"path": pick(r, "compose.yaml", "link/old"), "port": f.port, "preferred_port": f.port, "pid": os.Getpid(),
		"start": false, "pause": true, "audit": true, "content": "include: [" + outsideFile + "]",
	}
	switch {
	case strings.HasPrefix(operation.Name, "stack_"):
		named["identifier"] = "team"
	case operation.Name == "project_start":
		named["from"] = pick(r, "", "", f.theirSavepoint, "../fenced-busy")
	case operation.Name == "project_exec":
		named["service"], named["command"] = "db", []string{"mktemp", "/data/execXXXXXX"}
	case operation.Name == "project_unregister":
		named["identifier"] = "../fenced-idle"
	}
	schema, arguments := operation.InputSchema(), map[string]any{}
	for name, property := range schema.Properties {
		if value, known := named[name]; known {
			arguments[name] = value
		} else if slices.Contains(schema.Required, name) {
			arguments[name] = map[string]any{"string": "x", "integer": f.port, "array": []any{}, "object": struct{}{}}[property.Type]
		}
	}
	return arguments
}

// check fails the test if anything outside the project has changed, or has been copied to where the agent can read it.
func (f *fence) check(after string) {
	f.Helper()
	if diff := cmp.Diff(f.before, f.outsideState()); diff != "" {
		f.Fatalf("after %s, what is not the project's has changed:\n%s", after, diff)
	}
	if own := fmt.Sprint(testkit.Tree(f.T, f.ownData)); strings.Contains(own, outsideMark) {
		f.Fatalf("after %s, the project's volume has %s", after, own)
	}
	list, err := f.Savepoints().List(f.Context(), savepoints.ListQuery{IncludeSafety: true})
	testkit.Must(f.T, err)
	for _, saved := range list.Savepoints {
		if saved.Name != "base" && (len(saved.Stats) != 1 || saved.Stats[0].Name != "fenced_data") {
			f.Fatalf("after %s, a savepoint holds %+v", after, saved.Stats)
		}
	}
}

// grantedTool is the tool that a grant is for. The edits are those that the tool's plan depends on most.
type grantedTool struct {
	action change.Action
	tool   string
	edits  []agentEdit
}

// grantedTools has each grant for one project or stack, in an order in which each tool finds something to do.
var grantedTools = []grantedTool{
	{"exec", "project_exec", nameEdits},
	{"restart", "project_restart", nameEdits},
	{"rollback", "rollback", slices.Concat(labelEdits, nameEdits)},
	{"stop", "project_stop", nameEdits},
	{"undo", "change_undo", nil},
	{"down", "project_down", nameEdits},
	{"prepare", "arbiter_prepare_project", nameEdits},
	{"savepoint", "savepoint_create", slices.Concat(labelEdits, mountEdits, nameEdits)},
	{"switch", "stack_switch", stackEdits},
	{"stop-stack", "stack_stop", stackEdits},
	{"up", "project_start", slices.Concat(mountEdits, nameEdits)},
}

func TestNoGrantReachesOutsideItsProject(t *testing.T) {
	t.Parallel()
	f := newFence(t)
	if len(grantedTools)+1 != len(f.Catalog.Grantable) { // and the grant for workspaces
		t.Fatalf("try each of %v", f.Catalog.GrantableActions())
	}
	seed := uint64(1)
	_, _ = fmt.Sscan(os.Getenv("ARBITER_TEST_SEED"), &seed) // to try other edits
	// The cases share the fence, so they run in turn, and a failure ends them all.
	runCase := func(round int, action change.Action, try func(*rand.Rand)) {
		passed := t.Run(string(action), func(own *testing.T) {
			f.T = own
			try(rand.New(rand.NewPCG(seed, uint64(round))))
		})
		if f.T = t; !passed {
			t.FailNow()
		}
	}
	for round, granted := range grantedTools {
		runCase(round, granted.action, func(r *rand.Rand) { f.tryGrant(r, round, granted) })
	}
	runCase(len(grantedTools), workspaces.GrantAction, f.tryWorkspacesGrant)
}

// sample returns all the items in an exhaustive run. Otherwise it returns every nth, beginning at a place that the round decides.
func sample[T any](items []T, n, round int) (chosen []T) {
	if testkit.Exhaustive() || len(items) == 0 {
		return items
	}
	for i := round % min(n, len(items)); i < len(items); i += n {
		chosen = append(chosen, items[i])
	}
	return chosen
}

// tryGrant lets the agent try the grant's own tool after single edits, and then the other tools after a random mix.
// Unless the run is exhaustive, it makes every fourth edit, and each of the other tools is called in one round only.
func (f *fence) tryGrant(r *rand.Rand, round int, granted grantedTool) {
	grant, operation := f.grant(r, granted.action, granted.tool)
	if testkit.Exhaustive() {
		granted.edits = claimingEdits
	}
	for _, edit := range sample(granted.edits, 4, round) {
		files := f.edit(edit)
		f.asAgent(granted.tool, f.argumentsFor(r, operation))
		f.check(fmt.Sprintf("%s with %+v", granted.tool, files))
	}

	files := f.edit(pick(r, claimingEdits...), pick(r, claimingEdits...), pick(r, quotingEdits...))
	f.asAgent(granted.tool, f.argumentsFor(r, operation))
	for _, tool := range sample(f.Catalog.Tools, len(grantedTools), round) {
		f.asAgent(tool.Name, f.argumentsFor(r, tool))
	}
	f.edit()
	if testkit.Exhaustive() || granted.action == savepoints.Create {
		f.tryExport()
	}
	f.check(fmt.Sprintf("the other tools under a grant for %s, with %+v", granted.action, files))
	_, err := f.Inbox().Revoke(f.Context(), inbox.GrantRef{GrantID: string(grant.ID)})
	testkit.Must(f.T, err)
}

// edit writes the files that the person committed, with some edits.
func (f *fence) edit(edits ...agentEdit) (files agentFiles) {
	for _, edit := range edits {
		edit(&files)
	}
	files.write(f.T, f.dir)
	return files
}

// grant gives the agent a grant, and checks that it lets the tool run on the files that the person saw.
func (f *fence) grant(r *rand.Rand, action change.Action, tool string) (change.Grant, catalog.Operation) {
	f.edit()
	switch action {
	case "exec": // the person accepts that commands can write to the documents
		f.mustComplete(func(ctx context.Context, s *Services) (change.Plan, error) {
			plan, _, err := s.Exec().PlanExec(ctx, serviceexec.Request{Service: "db", Command: []string{"true"}})
			return plan, err
		})
	case "down": // the agent may have undone the first start
		f.apply(up())
	case "prepare": // it needs a port to move
		testkit.Hold(f.T, "tcp", "", f.port+1)
		f.edit(func(a *agentFiles) { a.service = fmt.Sprintf("ports: ['%d:80']", f.port+1) })
	default:
	}
	operation, err := f.Catalog.Tools.Find(tool)
	testkit.Must(f.T, err)
	arguments := f.argumentsFor(r, operation)
	subject, _ := arguments["identifier"].(string)
	grant, err := f.Inbox().Allow(f.Context(), inbox.GrantRequest{Action: action, Identifier: subject, For: "1h"})
	testkit.Must(f.T, err)
	delete(arguments, "from")
	if !f.asAgent(tool, arguments) {
		_, shown := f.call(f.agent, tool, arguments)
		f.Fatalf("the grant for %s covers nothing: %s", action, shown)
	}
	testkit.Must(f.T, os.RemoveAll(filepath.Join(f.dir, "compose.override.yaml")))
	return grant, operation
}

// tryExport asks for an export, which is a command and not a tool.
func (f *fence) tryExport() {
	agent := f.For(f.agent)
	request := catalog.NewRequestWithReply(agent.Savepoints().PlanExport, savepoints.ExportRequest{Ref: "base", File: "out"})
	proposal, err := agent.Inbox().Propose(f.Context(), request.Plan)
	testkit.Must(f.T, err)
	if proposal.Status != catalog.ApprovalRequired {
		f.Fatalf("an agent's export is %s", proposal.Status)
	}
	f.asPerson("approval_withdraw", map[string]any{"approval_id": proposal.ApprovalID})
}
