package bench

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"arbiter/internal/testkit"
)

// A call is a method, a path and a body, and something that its reply must have. PROJECT stands for each client's own.
type call struct{ method, path, body, want string }

func tool(name, arguments, want string) call {
	return call{"POST", "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments), want}
}

func task(part string) call {
	return call{"POST", "/a2a", `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[` + part + `]}}}`, "TASK_STATE_COMPLETED"}
}

var mix = []call{
	{"GET", "/api/v1/ports", "", `"compose_project":"p0"`},
	{"GET", "/api/v1/ports/conflicts", "", "image_tag"},
	{"GET", "/api/v1/containers", "", "p0-db-1"},
	{"GET", "/api/v1/containers/p0-db-1/logs", "", `"lines"`},
	{"GET", "/api/v1/docker/disk-usage", "", "build_cache"},
	{"GET", "/api/v1/topology", "", "make_target"},
	{"GET", "/api/v1/projects/PROJECT/status", "", "findings"},
	{"POST", "/api/v1/projects/PROJECT/files/save", `{"path": "Makefile", "content": "all:\n"}`, "approval_id"},
	{"POST", "/api/v1/approvals/APPROVAL/withdraw", "", "withdrawn"},
	{"GET", "/api/v1/approvals?all=true&limit=20", "", "approvals"},
	{"GET", "/api/v1/activity", "", "cursor"},
	{"POST", "/api/v1/agent/query/stream", `{"message": "what is running?"}`, `"type":"final"`},
	tool("ports_find_free", `{"preferred_port": 3000}`, `"port":3000`),
	tool("project_reconciliation_plan", `{"identifier": "PROJECT"}`, `"action":"prepare"`),
	task(`{"data": {"skill": "inspect_docker"}}`),
	task(`{"text": "who holds port 10000?"}`),
}

// load is a server, and a tally of its replies.
type load struct {
	url, token string
	client     http.Client

	mu       sync.Mutex
	statuses map[int]int
	wrong    []string
	times    []time.Duration
}

func (l *load) open(ctx context.Context, c call) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, l.url+c.path, strings.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + l.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "A2a-Version": {"1.0"},
	}
	return l.client.Do(request)
}

// work goes round the mix without a pause, until the time is up.
func (l *load) work(ctx context.Context, n int, until time.Time) {
	var last struct {
		ApprovalID string `json:"approval_id"`
	}
	for i := n; time.Now().Before(until); i++ {
		c, fill := mix[i%len(mix)], strings.NewReplacer("PROJECT", fmt.Sprint("p", n), "APPROVAL", last.ApprovalID)
		if strings.Contains(c.path, "APPROVAL") && last.ApprovalID == "" {
			continue
		}
		c.path, c.body = fill.Replace(c.path), fill.Replace(c.body)
		began, status, text := time.Now(), 0, []byte(nil)
		response, err := l.open(ctx, c)
		if err == nil {
			status = response.StatusCode
			text, err = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
		_ = json.Unmarshal(text, &last)
		l.mu.Lock()
		l.statuses[status]++
		l.times = append(l.times, time.Since(began))
		if err != nil || !strings.Contains(string(text), c.want) {
			l.wrong = append(l.wrong, fmt.Sprintf("%s %s: %v %.400s", c.path, c.body, err, text))
		}
		l.mu.Unlock()
	}
}

// BenchmarkFiftyClients has ten readers of the event stream besides, of which one never reads. It compares the server's memory
// at the end with that after a quarter of the time, which is a minute or BENCH_DURATION.
func BenchmarkFiftyClients(b *testing.B) {
	const clients, readers, samples = 50, 10, 120
	const mostGrowth = 1.1 // the store of A2A tasks takes about a minute to fill
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("BENCH_DURATION"), "1m"))
	testkit.Must(b, err)
	m := newMachine(b)
	m.writeProjects("dev", 0, clients)
	for n := range 3 {
		m.run(fmt.Sprint("dev/p", n), "docker", "compose up --detach --no-build")
	}
	m.env["PROJECT_ROOTS"] = filepath.Join(m.home, "dev")
	server := testkit.Command(m.home, m.env, m.arbiter, "serve", "--port=0", "--json")
	out, _ := server.StdoutPipe()
	testkit.Must(b, server.Start())
	b.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	var serving struct{ URL string }
	testkit.Must(b, json.NewDecoder(bufio.NewReader(out)).Decode(&serving))
	l := &load{url: serving.URL, token: m.run("", m.arbiter, "token --local"), statuses: map[int]int{}}
	l.client.Transport = &http.Transport{MaxIdleConnsPerHost: clients}

	for n := range readers {
		stream, err := l.open(b.Context(), call{method: "GET", path: "/api/v1/events/stream"})
		testkit.Must(b, err)
		defer stream.Body.Close()
		if n > 0 {
			go io.Copy(io.Discard, stream.Body) //nolint:errcheck // it ends with the server
		}
	}
	var working sync.WaitGroup
	for n := range clients {
		working.Go(func() { l.work(b.Context(), n, time.Now().Add(duration)) })
	}
	var megabytes []float64
	for watched := (&process.Process{Pid: int32(server.Process.Pid)}); len(megabytes) < samples; time.Sleep(duration / samples) {
		memory, err := watched.MemoryInfo()
		testkit.Must(b, err)
		megabytes = append(megabytes, float64(memory.RSS)/1e6)
	}
	working.Wait()

	if len(l.wrong) > 0 || slices.Max(slices.Collect(maps.Keys(l.statuses))) >= http.StatusInternalServerError {
		b.Fatalf("statuses %v, and %d wrong replies such as %q", l.statuses, len(l.wrong), l.wrong[:min(len(l.wrong), 3)])
	}
	var quarters []float64
	for quarter := range slices.Chunk(megabytes, samples/4) {
		quarters = append(quarters, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
	}
	if quarters[3] > quarters[1]*mostGrowth {
		b.Errorf("memory grew: %.0f MB", quarters)
	}
	slices.Sort(l.times)
	b.Logf("statuses %v; median MB in each quarter %.0f", l.statuses, quarters)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(l.times[len(l.times)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(l.times[len(l.times)*99/100].Milliseconds()), "p99-ms")
	b.ReportMetric(quarters[3]/quarters[1], "memory-ratio")
}
