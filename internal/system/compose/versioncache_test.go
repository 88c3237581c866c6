package compose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"arbiter/internal/system/docker"
	"arbiter/internal/testkit"
)

func TestTheVersionIsAskedAgainOnlyAfterThePluginChanges(t *testing.T) {
	const plugin = ".docker/cli-plugins/docker-compose"
	home := testkit.Dir(t, map[string]string{
		"docker": "#!/bin/sh\necho asked >>\"$HOME/log\"\nread -r version <\"$HOME/" + plugin + "\"\necho \"$version\"\n",
	})
	testkit.Must(t, os.Chmod(filepath.Join(home, "docker"), 0o700))
	endpoint := docker.Endpoint{Env: map[string]string{"HOME": home, "PATH": home}}
	for i, test := range []struct{ installed, want string }{
		{"2.20.3", "version 2.20.3"},
		{"5.1.0", "version 5.1.0"},
		{"dev", "a build that gives no version"},
	} {
		testkit.Write(t, home, map[string]string{plugin: test.installed + "\n"})
		for range 2 {
			version, err := CachedCLIVersion(t.Context(), endpoint, filepath.Join(home, "cache"))
			log, _ := os.ReadFile(filepath.Join(home, "log"))
			if asked := strings.Count(string(log), "asked"); err != nil || version.String() != test.want || asked != i+1 {
				t.Errorf("with %s: got %s after asking %d times: %v", test.installed, version, asked, err)
			}
		}
	}
}
