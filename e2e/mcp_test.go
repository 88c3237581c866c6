package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"arbiter/internal/app"
	"arbiter/internal/change"
	"arbiter/internal/testkit"
)

func TestEveryProtocolRevisionIsServed(t *testing.T) {
	u, port := clashingUser(t)
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		client := u.agent("shop", revision, nil)
		listed, err := client.ListTools(t.Context(), nil)
		if err != nil || len(listed.Tools) != len(app.Catalog()) || client.InitializeResult().ProtocolVersion != revision {
			t.Fatalf("%s: %v, %+v", revision, err, client.InitializeResult())
		}
		if report := ask[app.PortReport](client, "ports_find_owner", fmt.Sprintf(`{"port": %d}`, port)); report.Available || report.PID == nil {
			t.Errorf("%s: %+v", revision, report)
		}
	}
}

func TestStdoutCarriesOnlyProtocolAndToolsAreFullyDeclared(t *testing.T) {
	// The obsolete version key and the unset variable both make compose-go log.
	u := newUser(t, map[string]string{"shop/compose.yaml": "version: '3'\nservices: {web: {image: x$UNSET}}\n"})
	server := u.command("shop", "arbiter mcp --json")
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	testkit.Must(t, server.Start())
	_, err := io.WriteString(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"ports_detect_conflicts"}}
not json
{"jsonrpc":"2.0","id":3,"method":"tools/list"}
`)
	testkit.Must(t, err)

	lines, replies, tools := bufio.NewScanner(out), 0, 0
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		var message struct {
			JSONRPC string
			Result  struct {
				IsError bool
				Tools   []struct {
					Name         string
					OutputSchema struct{ Type string }
					Annotations  map[string]bool
				}
			}
		}
		if err := json.Unmarshal(lines.Bytes(), &message); err != nil || message.JSONRPC != "2.0" || message.Result.IsError {
			t.Fatalf("on stdout: %s", lines.Text())
		}
		for _, tool := range message.Result.Tools {
			if tools++; tool.OutputSchema.Type != "object" || len(tool.Annotations) != 4 || strings.Contains(tool.Name, "approve") {
				t.Errorf("%+v", tool)
			}
		}
		if replies++; replies == 4 {
			testkit.Must(t, in.Close())
		}
	}
	if err := server.Wait(); err != nil || replies != 4 || tools == 0 {
		t.Errorf("%d replies, %d tools, and then %v", replies, tools, err)
	}
}

func TestErrorsHaveACodeAndANextStep(t *testing.T) {
	u, _ := clashingUser(t)
	testkit.Write(t, u.home, map[string]string{"private/compose.yaml": "services: {}\n"})
	client := u.agent("shop", "", nil)
	for _, c := range [][3]string{
		{"ports_find_owner", `{}`, "invalid_request"},
		{"ports_find_owner", `{"port": "80"}`, "invalid_request"},
		{"project_stop", `{"identifier": "shop", "yes": true}`, "invalid_request"},
		{"project_inspect", `{"identifier": "nope"}`, "not_found"},
		{"approval_get", `{"approval_id": "%"}`, "not_found"},
		{"project_register", `{"path": "../private"}`, "forbidden"},
		{"project_start", `{"identifier": "shop"}`, "docker_unavailable"},
	} {
		text, failed := client.call(c[0], c[1])
		if !failed || !strings.Contains(text, `"code":"`+c[2]+`"`) || !strings.Contains(text, `"hint":"`) {
			t.Errorf("%s %s: %s", c[0], c[1], text)
		}
	}
}

func TestAnAgentHearsWhyItWasRejectedAndCanWithdraw(t *testing.T) {
	u, port := clashingUser(t)
	client := u.agent("shop", "", nil)
	propose := func() string {
		return string(ask[app.Proposal](client, "arbiter_prepare_project", `{"identifier": "shop", "start": false}`).ApprovalID)
	}
	firstFree := func() int {
		return int(ask[app.FreePorts](client, "ports_find_free", fmt.Sprintf(`{"preferred_port": %d}`, port)).Port)
	}

	id := propose()
	if again, free := propose(), firstFree(); again != id || free != port+2 {
		t.Errorf("proposing again gave %s for %s, and with one port reserved %d is free", again, id, free)
	}
	reject := u.command("", "arbiter reject --reason not-today "+id)
	testkit.Must(t, reject.Start())
	heard := ask[change.Approval](client, "approval_get", `{"wait_seconds": 60, "approval_id": "`+id+`"}`)
	if err := reject.Wait(); err != nil || heard.Status != change.Rejected || heard.Reason != "not-today" || heard.ProposedBy.Name != "test client over MCP" {
		t.Errorf("%v: %+v", err, heard)
	}

	withdrawn := ask[change.Approval](client, "approval_withdraw", `{"approval_id": "`+propose()+`"}`)
	if waiting := ask[app.ApprovalList](client, "approvals_list", `{}`); withdrawn.Status != change.Withdrawn || len(waiting.Approvals) > 0 || firstFree() != port+1 {
		t.Errorf("%+v, with %d waiting", withdrawn, len(waiting.Approvals))
	}
	if page := ask[app.ApprovalList](client, "approvals_list", `{"all": true, "limit": 1}`); len(page.Approvals) != 1 || page.NextOffset != 1 {
		t.Errorf("the first page is %+v", page)
	}
}

func TestUnderAGrantAToolRunsToItsEndWithProgress(t *testing.T) {
	u, _ := clashingUser(t)
	u.run("shop", "arbiter allow prepare")
	heard := make(chan struct{})
	var notified atomic.Bool
	client := u.agent("shop", "", &sdk.ClientOptions{ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) {
		if !notified.Swap(true) {
			close(heard)
		}
	}})
	call := &sdk.CallToolParams{Name: "arbiter_prepare_project", Arguments: json.RawMessage(`{"identifier": "shop", "start": false}`)}
	call.SetProgressToken("t")
	result, err := client.CallTool(t.Context(), call)
	testkit.Must(t, err)
	wantIn(t, fmt.Sprint(result.StructuredContent), "status:completed")
	<-heard
}

const leakyProject = `services:
  db:
    image: local/busybox
    init: true
    command: [sh, -c, "echo db url: postgres://u:canary6@db/x; echo bare $$DB_PASSWORD; cat /run/secrets/pw; printf '\\033]0;title\\007\\n'; exec httpd -f", --password, canary8]
    environment:
      DB_PASSWORD: canary9
      CACHE: redis://:canary2@r
    secrets: [pw]
    volumes: [data:/data]
    ports: ["%[1]d:80"]
    dns_opt:
      - --requirepass
      - canary15
    labels: {note: "uses ${API_TOKEN}", db.secret: canary10}
    healthcheck: {test: [CMD, "true", --token, canary11], interval: 200ms}
  web:
    image: local/busybox
    init: true
    command: httpd -f
    ports: ["${WEB}:80"]
secrets: {pw: {file: pw.txt}}
volumes: {data: {}}
`

// Every tool in the catalog must have a call here, so a new one cannot go untested for leaks.
func TestNoToolOrCommandLeaksASecretAndEachReplyFitsItsSchema(t *testing.T) {
	u, port := newUser(t, nil).withEngine(), testkit.Ports(t)
	testkit.Write(t, u.home, map[string]string{
		"leaky/compose.yaml":             fmt.Sprintf(leakyProject, port),
		"leaky/.env":                     fmt.Sprintf("API_TOKEN=canary12\nWEB=%d\nDATABASE_URL=postgres://app:canary1@localhost:%d/x\nDSN=host=db password=canary3", port+1, port),
		"leaky/.arbiter/stacks/all.yaml": "members: [{path: ., env_overrides: {SMTP_PASS: canary13, DB: 'mysql://u:canary14@db'}}]",
		"leaky/.env.example":             "API_TOKEN=\nMISSING=\n",
		"leaky/Dockerfile":               "FROM local/busybox\nENV DB_PASSWORD=canary17\n",
		"leaky/Makefile":                 "login:\n\t@true --token canary18 canary12\n",
		"leaky/pw.txt":                   "canary16\n",
		"broken/compose.yaml":            "services: {}\n", "broken/.env": "PW=\"canary7\n",
	})
	for offset, secrets := range []string{"--token canary4 canary12", "mysql -pcanary5"} {
		server := u.command("leaky", fmt.Sprint("devserver ", port+offset, " ", secrets))
		out, _ := server.StdoutPipe()
		testkit.Must(t, server.Start())
		t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
		_, _ = out.Read(make([]byte, 1))
	}
	said := ""
	for _, command := range []string{
		"register ../broken", "inspect ../broken", "plan", "up --yes", "", "ports", fmt.Sprint("ports ", port), "processes --all", "containers",
		"logs", "conflicts", "history", "undo --dry-run", "env", "stack list", "stack inspect all", "stack switch all --dry-run",
		fmt.Sprint("ports kill --dry-run ", port), "savepoint create", "savepoint list", "rollback latest --dry-run", "diagnose", "config drift",
		"topology", "events",
	} {
		for _, form := range []string{"", " --json"} {
			text, _ := u.try("leaky", "arbiter "+command+form)
			said += text
		}
	}
	wantIn(t, said, "Done and verified", "postgres://app:<redacted>@localhost", "db url: postgres://u:<redacted>@db/x", "--token <redacted>", "-p<redacted>")

	client, project, stack := u.agent("leaky", "", nil), `{"identifier": "leaky"}`, `{"identifier": "all"}`
	history := ask[app.ApprovalList](client, "approvals_list", `{"all": true}`).Approvals
	applied := fmt.Sprintf(`{"approval_id": %q}`, history[len(history)-1].ID)
	pending := fmt.Sprintf(`{"approval_id": %q}`, ask[app.Proposal](client, "project_stop", project).ApprovalID)
	u.run("", "docker tag local/busybox leaky/spare")
	u.run("", "docker volume create leaky-spare")
	ask[json.RawMessage](client, "session_create", `{"name": "spare"}`)
	calls := map[string]string{
		"ports_list": `{"limit": 1000}`, "ports_find_owner": fmt.Sprintf(`{"port": %d}`, port), "ports_find_free": `{"preferred_port": 3000}`,
		"ports_detect_conflicts": `{}`, "ports_kill": fmt.Sprintf(`{"port": %d}`, port), "projects_list": `{}`, "project_inspect": project,
		"project_register": `{"path": "../broken"}`, "project_reconciliation_plan": project, "arbiter_prepare_project": project,
		"project_start": project, "project_stop": project, "project_restart": project, "project_down": project, "change_undo": applied,
		"docker_list_containers": `{}`, "docker_logs": project, "processes_list": `{"all": true}`,
		"ports_lease": fmt.Sprintf(`{"preferred_port": %d}`, port+10), "ports_release": fmt.Sprintf(`{"port": %d}`, port+10), "project_addresses": project,
		"leftovers_list": `{}`, "leftovers_remove": `{}`, "stacks_list": `{}`, "stack_inspect": stack, "stack_switch": stack, "stack_stop": stack,
		"stack_readiness_check": stack, "stack_readiness_request_access": stack, "readiness_authorizations_list": `{}`,
		"approval_get": applied, "approvals_list": `{"all": true}`, "approval_withdraw": pending,

		"docker_stats": `{"identifier": "leaky-db-1"}`, "docker_list_images": `{}`, "docker_list_volumes": `{}`, "docker_list_networks": `{}`, "docker_disk_usage": `{}`,
		"runtimes_list": `{}`, "container_action": `{"identifier": "leaky-db-1", "action": "restart"}`,
		"image_remove": `{"identifier": "leaky/spare"}`, "volume_remove": `{"identifier": "leaky-spare"}`,
		"project_diagnose": project, "config_drift": `{"identifier": "leaky", "audit": true}`, "topology_get": `{"project": "leaky", "limit": 1000}`,
		"resource_inspect": `{"resource_type": "container", "resource_id": "leaky-db-1"}`, "resource_search": `{"query": "leaky"}`, "events_list": `{}`,
		"dockerfiles_list": project, "make_targets_list": project, "make_run": `{"identifier": "leaky", "target": "login"}`,
		"files_list": project, "file_read": `{"identifier": "leaky", "path": "compose.yaml"}`,
		"file_update": `{"identifier": "leaky", "path": ".env", "content": "WEB=1\n"}`,

		"savepoint_create": `{"name": "last"}`, "savepoint_list": `{}`, "savepoint_diff": `{"from": "last"}`, "savepoint_remove": `{"ids": ["last"]}`,
		"rollback": `{"ref": "last"}`, "session_list": `{}`, "session_create": `{"name": "work"}`, "session_delete": `{"session": "spare"}`,
		"session_current": `{}`, "session_set": `{"session": "work"}`, "session_unset": `{}`,
	}
	for _, operation := range app.Catalog() {
		if calls[operation.Name] == "" {
			t.Fatalf("%s has no call in this test", operation.Name)
		}
		said += string(checked[json.RawMessage](client, operation.Name, calls[operation.Name]))
	}
	if at := strings.Index(said, "canary"); at >= 0 {
		t.Errorf("leaked: %s", said[max(0, at-200):min(len(said), at+40)])
	}
	if strings.ContainsAny(said, "\x1b\x07") || strings.Contains(said, `\u001b`) {
		t.Error("a control character got out")
	}
}
