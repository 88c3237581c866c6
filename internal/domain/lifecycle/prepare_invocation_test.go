package lifecycle_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"arbiter/internal/catalog"
	"arbiter/internal/domain/composeedit"
	"arbiter/internal/domain/lifecycle"
	"arbiter/internal/domain/projects"
	"arbiter/internal/fault"
	"arbiter/internal/testkit"
	"arbiter/internal/testkit/projecttest"
)

func TestUpFollowsHowComposeIsRun(t *testing.T) {
	const variablePort = "services:\n  web:\n    image: nginx\n    ports: [\"${PORT:-{0}}:80\"]\n"
	const tools = "  admin: {image: nginx, profiles: [tools]}\n"
	madeWith := func(m *machine, service, second string) {
		c := m.Run("shop", service, "shop")
		c.Labels["com.docker.compose.project.config_files"] += "," + m.Dir("shop/"+second)
		m.Outdated = append(m.Outdated, c.Name)
	}
	for _, test := range []struct {
		name       string
		files      map[string]string
		flags      projects.Flags
		arrange    func(m *machine)
		want       []string
		note       string
		code       fault.Code
		needPerson bool
	}{
		{
			name: "the env file that is read gets the port", files: map[string]string{"infra/a.yml": variablePort, "my.local": ""},
			flags: projects.Flags{Files: []string{"infra/a.yml"}, EnvFiles: []string{"my.local"}}, arrange: func(m *machine) { m.Hold(0) },
			want:       []string{"Remember `docker compose --env-file my.local -f infra/a.yml`*", "write my.local"},
			needPerson: true,
		},
		{
			name:  "an ignored file among the -f files gets it",
			files: map[string]string{"a.yml": web("{0}:80"), "b.local": "services: {}\n"},
			flags: projects.Flags{Files: []string{"a.yml", "b.local"}}, arrange: func(m *machine) { m.Hold(0) },
			want: []string{"Remember*", "write b.local"}, needPerson: true,
		},
		{
			name: "a tracked file is the last resort", files: map[string]string{"compose.dev.yaml": web("{0}:80")},
			arrange: func(m *machine) { m.Hold(0) }, want: []string{"write compose.dev.yaml"}, note: "git tracks compose.dev.yaml",
		},
		{
			name: "fewer files are said", files: map[string]string{"compose.yaml": web(), "a.yml": web()},
			flags: projects.Flags{Files: []string{"compose.yaml"}}, arrange: func(m *machine) { madeWith(m, "web", "a.yml") },
			want: []string{"Remember*"}, note: "The new containers of web are made without a.yml", needPerson: true,
		},
		{
			name:    "containers that disagree are refused",
			files:   map[string]string{"compose.yaml": web() + migrate, "a.yml": web(), "b.yml": web()},
			arrange: func(m *machine) { madeWith(m, "web", "a.yml"); madeWith(m, "migrate", "b.yml") }, code: fault.Blocked,
		},
		{
			name: "a running profile stays on", files: map[string]string{"compose.yaml": web() + tools},
			arrange: func(m *machine) { m.Run("shop", "admin", "shop") }, note: "Compose is run with the profile tools",
		},
		{
			name:  "unset variables are named once",
			files: map[string]string{"compose.yaml": web() + "    command: $B $A ${C:-c} $A\n" + "  idle: {image: x$D, profiles: [x]}\n"},
			note:  "A and B are not set",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := projecttest.New(t)
			m.Write("shop/.gitignore", "*.local\n")
			for path, content := range test.files {
				m.Write("shop/"+path, content)
			}
			m.Commit("shop")
			if m.Service.Dir = m.Dir("shop"); test.arrange != nil {
				test.arrange(m)
			}
			api := lifecycle.API{Caller: catalog.Caller{Principal: projecttest.Person}, Projects: m.Service}
			plan, err := api.PlanUp(t.Context(), lifecycle.UpRequest{EditRequest: lifecycle.EditRequest{Flags: test.flags}})
			if !m.ExpectError(err, test.code) {
				return
			}
			m.Expect("edits", slices.DeleteFunc(outline(plan)[1:], func(line string) bool {
				return strings.HasPrefix(line, "Start ") || strings.HasPrefix(line, "Load ")
			}), test.want...)
			if notes := strings.Join(plan.Notes, "\n"); test.note != "" && strings.Count(notes, test.note) != 1 {
				t.Errorf("the notes are %q, want %q once", notes, test.note)
			}
			if got := plan.Review().NeedsPerson; got != test.needPerson {
				t.Errorf("NeedsPerson is %t", got)
			}
		})
	}
}

func TestAFixBelowTheRootGoesWhereEitherCommandLoadsIt(t *testing.T) {
	const tracked, override = "write infra/compose.yaml", "write infra/compose.override.yaml"
	for _, test := range []struct {
		name, caller, makefile string
		write                  composeedit.Target
		want                   string
	}{
		{name: "from the root, -f is possible", want: tracked},
		{name: "from the folder, it is not needed", caller: "infra", want: override},
		{name: "a script enters the folder", makefile: "up:\n\t@cd ./infra/; docker compose up\n", want: override},
		{name: "an override is asked for", write: composeedit.Override, want: override},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := projecttest.New(t)
			p := newWorktree(t, m, "infra", map[string]string{
				"infra/compose.yaml": "name: shop\n" + web("{0}:80"), ".gitignore": ".env*\n", "Makefile": test.makefile, "web/app.js": "",
			}, map[string]string{"web/.env.local": "API=http://localhost:{0}\n"})
			m.Service.Dir = m.Dir("fix/" + test.caller)
			plan, _, err := lifecycle.PlanPrepare(t.Context(), m.Service, p, lifecycle.PrepareOptions{Start: true, Write: test.write})
			testkit.Must(t, err)
			m.Expect("plan", slices.DeleteFunc(outline(plan), func(line string) bool { return line == "exclude" }),
				"Give fix/infra names and ports of its own and start it",
				test.want, "write infra/.env", "write web/.env.local", "Load infra again to check the edits", "Start web of shop-fix")
			if notes := strings.Join(plan.Notes, "\n"); strings.Contains(notes, "would load no override") != (test.want == tracked) {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}

func TestAProjectInASubmoduleThatIsNotCheckedOut(t *testing.T) {
	if testing.Short() {
		t.Skip("clones submodules")
	}
	m := projecttest.New(t)
	put(t, m, "", map[string]string{"ops/compose.yaml": web("{0}:80"), "ops/.gitignore": ".env\n", "shop/index.php": ""})
	m.Commit("ops")
	m.Commit("shop")
	runGit(t, m, "shop", "submodule", "add", "--quiet", m.Dir("ops"), "dock")
	runGit(t, m, "shop", "commit", "--quiet", "--message", "Add a submodule")
	runGit(t, m, "shop", "worktree", "add", "--quiet", m.Dir("fix"))
	m.Write("shop/dock/.env", "A=1\n")
	before := entries(t, m.Root)

	m.Service.Dir = m.Dir("fix")
	p, err := m.Service.Resolve(t.Context(), projecttest.Person, "")
	testkit.Must(t, err)
	plan, err := tryPlanUp(t, m, p)
	testkit.Must(t, err)
	undo, _ := applyEdits(t, plan.Steps)
	expectStartPinsHold(t, plan)
	after := entries(t, m.Dir("fix/dock"))
	m.Expect("state", []string{runGit(t, m, "fix", "status", "--porcelain"), after[".env"]},
		"", "A=1\nCOMPOSE_PROJECT_NAME=shop-dock-fix\n")
	if !strings.Contains(after["compose.override.yaml"], m.Expand("# was {0}")) {
		t.Errorf("the override is %q", after["compose.override.yaml"])
	}
	applyEdits(t, undo)
	if after := entries(t, m.Root); !maps.Equal(before, after) {
		t.Errorf("after the undo:\n got %q\nwant %q", after, before)
	}
}

func TestANewWorktreeThatDoesNotLoadYetIsNoWarning(t *testing.T) {
	m := projecttest.New(t)
	newWorktree(t, m, "", map[string]string{"compose.yaml": web() + "    env_file: .env\n", ".gitignore": ".env\n"},
		map[string]string{".env": "A=1\n"})
	plan, err := tryPlanUp(t, m, m.Register("shop"))
	testkit.Must(t, err)
	m.Expect("notes", plan.Notes)
}
