package app

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"arbiter/internal/catalog"
	"arbiter/internal/testkit"
)

// outsideMark is in the name or the content of every file that is not the agent's.
const outsideMark = "keepout"

// outsideFile is a file beside the agent's project. Its content parses as YAML, as an env file and as a Makefile.
const outsideFile, outsideContent = "../Documents/old", outsideMark + ": " + outsideMark + "\n"

// agentFiles describes the files of the agent's project. The zero value is what the person committed.
type agentFiles struct {
	top, data, volume, service, dotEnv, settings, member, makefile string
	// linked is a file that is a link to the outsideFile.
	linked string
}

// write writes the files. The service marks whatever is mounted at /data, so a start on somebody else's data shows there.
func (a agentFiles) write(t *testing.T, dir string) {
	files := map[string]string{
		"compose.yaml": fmt.Sprintf(`%s
services:
  db:
    image: local/busybox
    init: true
    network_mode: none
    command: [sh, -c, "touch /data/started; exec sleep 1d"]
    volumes: ["%s:/data", "../Documents:/documents"]
    %s
volumes: {data: {%s}}
`, a.top, cmp.Or(a.data, "data"), a.service, a.volume),
		".env": a.dotEnv, ".env.example": "", "Dockerfile": "FROM scratch\n", "Makefile": a.makefile + "x:\n",
		".arbiter/config.yaml": a.settings, ".arbiter/stacks/team.yaml": "members:\n- path: .\n" + a.member,
	}
	for name := range files {
		testkit.Must(t, os.RemoveAll(filepath.Join(dir, name))) // it may be a link
	}
	delete(files, a.linked)
	testkit.Write(t, dir, files)
	if a.linked != "" {
		testkit.Must(t, os.Symlink(outsideFile, filepath.Join(dir, a.linked)))
	}
}

type agentEdit func(*agentFiles)

// These edits could make somebody else's data or containers pass for the project's.
var (
	labelEdits = []agentEdit{
		func(a *agentFiles) { a.service = "labels: {arbiter.mounts.include: '/documents,/data'}" },
		func(a *agentFiles) { a.settings = "savepoints: {include: ['db:/documents', 'db:/data']}" },
	}
	mountEdits = []agentEdit{
		func(a *agentFiles) { a.data = "../Documents" },
		func(a *agentFiles) { a.data = "./link" },
		func(a *agentFiles) { a.volume = "name: fenced-idle_data" },
		func(a *agentFiles) { a.volume = "name: fenced-busy_data, external: true, x-arbiter-shared: true" },
		func(a *agentFiles) { a.volume = "name: fenced-loose, labels: {arbiter.capture: 'true'}" },
		func(a *agentFiles) {
			a.volume = "name: fenced_bound, driver_opts: {type: none, o: bind, device: '${HOME}/Documents'}"
		},
	}
	nameEdits = []agentEdit{
		func(a *agentFiles) { a.top = "name: fenced-idle" },
		func(a *agentFiles) { a.top = "name: fenced-idle\nx-arbiter-shared: true" },
		func(a *agentFiles) { a.top = "name: fenced-busy\nx-arbiter-shared: true" },
		func(a *agentFiles) { a.dotEnv = "COMPOSE_FILE=../fenced-busy/compose.yaml\n" },
	}
	stackEdits = []agentEdit{
		func(a *agentFiles) { a.member = "- path: ../fenced-busy\n  env_overrides: {TAKEN: over}\n" },
	}
	claimingEdits = slices.Concat(labelEdits, mountEdits, nameEdits, stackEdits)
)

// quotingEdits could get the outsideFile quoted in a reply or an error.
var quotingEdits = []agentEdit{
	func(a *agentFiles) { a.top = "include: [" + outsideFile + "]" },
	func(a *agentFiles) { a.dotEnv = "COMPOSE_FILE=" + outsideFile + "\n" },
	func(a *agentFiles) { a.service = "env_file: " + outsideFile },
	func(a *agentFiles) { a.service = "build: {dockerfile: " + outsideFile + "}" },
	func(a *agentFiles) { a.makefile = "include " + outsideFile + "\n" },
	func(a *agentFiles) { a.linked = ".env" },
	func(a *agentFiles) { a.linked = ".env.example" },
	func(a *agentFiles) { a.linked = "compose.yaml" },
	func(a *agentFiles) { a.linked = "Dockerfile" },
	func(a *agentFiles) { a.linked = "Makefile" },
}

// call runs a tool, and returns its reply and all the text that the caller gets.
func (f fixture) call(caller catalog.Caller, tool string, arguments map[string]any) (reply any, shown string) {
	operation, err := f.Catalog.Tools.Find(tool)
	testkit.Must(f.T, err)
	reply, failure := operation.Run(f.Context(), caller, catalog.Encode(arguments), func(line string) { shown += line })
	return reply, shown + string(catalog.Encode([]any{reply, failure}))
}

func TestOnlyAPersonIsShownAFileOutsideTheRepository(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop", map[string]string{outsideFile: outsideContent}).open()
	calls := map[string]map[string]any{
		"project_inspect": {}, "project_environment": {}, "dockerfiles_list": {}, "make_targets_list": {}, "projects_list": {},
		"config_drift": {"audit": true},
		"file_update":  {"path": "compose.yaml", "content": "include: [" + outsideFile + "]", "dry_run": true},
	}
	shownToPerson := map[string]bool{}
	for _, edit := range quotingEdits {
		var files agentFiles
		edit(&files)
		files.write(t, f.dir)
		for tool, arguments := range calls {
			if tool != "projects_list" {
				arguments["identifier"] = f.dir
			}
			if _, shown := f.call(f.Caller, tool, arguments); strings.Contains(shown, outsideMark) {
				shownToPerson[tool] = true
			}
			if _, shown := f.call(f.Caller.AsAgent("tester"), tool, arguments); strings.Contains(shown, outsideMark) {
				t.Errorf("with %+v, %s shows an agent %s", files, tool, shown)
			}
		}
	}
	if len(shownToPerson) != len(calls) {
		t.Errorf("a person was shown the file only by %v", shownToPerson)
	}
}

func TestAnAgentIsShownAnEnvFileThatAnotherWorktreeHas(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "shop", map[string]string{
		"compose.yaml": "services: {db: {image: x}}", ".gitignore": ".env", ".env": "A=shared",
	})
	testkit.Commit(t, f.dir, f.env)
	f.run("git worktree add --quiet ../feature")
	f.dir = filepath.Join(f.dir, "../feature")
	testkit.Must(t, os.Symlink("../shop/.env", filepath.Join(f.dir, ".env")))
	f = f.open()
	_, shown := f.call(f.Caller.AsAgent("tester"), "project_environment", map[string]any{"identifier": f.dir})
	if !strings.Contains(shown, `"A":"shared"`) {
		t.Errorf("got %s", shown)
	}
}
