package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"arbiter/internal/testkit"
)

// writeProjects makes projects of three services, with a volume, ports, a Dockerfile and a Makefile.
func (m machine) writeProjects(root string, from, to int) {
	for n := from; n < to; n++ {
		testkit.Write(m.B, filepath.Join(m.home, root, fmt.Sprint("p", n)), map[string]string{
			".env": fmt.Sprintf("WEB_PORT=%d\n", 10000+n), "Dockerfile": "FROM local/busybox\n", "Makefile": "test: build\n\tgo test\nbuild:\n\tgo build\n",
			"compose.yaml": fmt.Sprintf(`x-app: &app {image: local/busybox, init: true, command: httpd -f}
services:
  db: {<<: *app, ports: ["%d:80"], volumes: [data:/data]}
  api: {<<: *app, build: ., pull_policy: never, environment: {DB_URL: "http://db:80"}, depends_on: [db]}
  web: {<<: *app, ports: ["${WEB_PORT}:80"], depends_on: [api]}
volumes: {data: {}}
`, 12000+n),
		})
	}
}

// BenchmarkTopology has 50 projects, of which ten run 30 containers. Its second part compares 500 projects with those 50.
func BenchmarkTopology(b *testing.B) {
	m := newMachine(b)
	m.writeProjects("dev", 0, 50)
	m.writeProjects("more", 50, 500)
	for n := range 10 {
		m.run(fmt.Sprint("dev/p", n), "docker", "compose up --detach --no-build")
	}
	topology := func(roots string, projects int) func() {
		return func() {
			m.env["PROJECT_ROOTS"], m.env["ARBITER_STATE_DIRECTORY"] = roots, filepath.Join(m.home, ".local", fmt.Sprint(projects))
			graph := m.run("", m.arbiter, "topology --json")
			if strings.Count(graph, `"resource_type":"service"`) != 3*projects || strings.Count(graph, `"resource_type":"container"`) != 30 {
				b.Fatalf("the graph is incomplete: %.500s", graph)
			}
		}
	}
	byHand := func() {
		m.run("", "docker", "inspect "+m.run("", "docker", "ps --all --quiet"))
		for _, kind := range []string{"image", "volume", "network"} {
			m.run("", "docker", kind+" ls")
		}
		for n := range 50 {
			m.run(fmt.Sprint("dev/p", n), "docker", "compose config")
		}
		m.run("", "ss", "-ltunp")
	}
	b.Run("BesideDocker", func(b *testing.B) {
		machine{b, m.home, m.arbiter, m.env}.compareFirstAndAgain(topology("~/dev", 50), byHand)
	})
	b.Run("TenTimes", func(b *testing.B) {
		machine{b, m.home, m.arbiter, m.env}.compareFirstAndAgain(topology("~/dev,~/more", 500), topology("~/dev", 50))
	})
}
