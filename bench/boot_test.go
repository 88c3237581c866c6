package bench

import (
	"fmt"
	"testing"

	"arbiter/internal/testkit"
)

// BenchmarkBootBesideItsLongestChain boots five projects, each of which needs a second to become healthy.
// The peer is a person who starts only the three of the longest chain, one after another.
func BenchmarkBootBesideItsLongestChain(b *testing.B) {
	m := newMachine(b)
	members := []string{"db", "cache", "api", "worker", "web"}
	for i, name := range members {
		testkit.Write(b, m.home, map[string]string{name + "/compose.yaml": fmt.Sprintf(`services:
  server:
    image: local/busybox
    init: true
    command: [sh, -c, "sleep 1; exec httpd -f -h /etc"]
    ports: ["%d:80"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1/passwd"], interval: 250ms, retries: 100}
`, 19000+i)})
	}
	testkit.Write(b, m.home, map[string]string{".arbiter/stacks/all.yaml": `members:
  - path: db
  - path: cache
  - {path: api, depends_on: [db, cache]}
  - {path: worker, depends_on: [db]}
  - {path: web, depends_on: [api]}
`})
	compare(b, func() { m.run("", m.arbiter, "stack switch all --yes") }, func() {
		for _, name := range []string{"db", "api", "web"} {
			m.run(name, "docker", "compose up --wait")
		}
	}, func() {
		for _, name := range members {
			m.run(name, "docker", "compose down")
		}
	})
}
