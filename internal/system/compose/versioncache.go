package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"arbiter/internal/system/docker"
)

// cachedVersion is the content of the file that CachedCLIVersion keeps.
type cachedVersion struct {
	Programs string  `json:"programs"`
	Version  Version `json:"version"`
}

// CachedCLIVersion is CLIVersion, which starts three large programs, with its answer kept in a file. It asks again once the
// docker CLI or any file that could be Compose has changed.
func CachedCLIVersion(ctx context.Context, endpoint docker.Endpoint, path string) (Version, error) {
	programs := describePrograms(endpoint)
	if programs == "" {
		return CLIVersion(ctx, endpoint)
	}
	var cached cachedVersion
	content, _ := os.ReadFile(path) // a missing or half-written file is a miss
	isValid := json.Unmarshal(content, &cached) == nil && (cached.Version == nil || len(cached.Version) == 3)
	if isValid && cached.Programs == programs {
		return cached.Version, nil
	}
	version, err := CLIVersion(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	if content, err := json.Marshal(cachedVersion{programs, version}); err == nil {
		_ = os.WriteFile(path, content, 0o600) // without the file, the next command asks again
	}
	return version, nil
}

// describePrograms returns the paths, sizes, modes and times of the docker CLI and of each Compose that may be used.
// It returns "" if there is no such Compose, as when only podman knows where one is.
func describePrograms(endpoint docker.Endpoint) string {
	describe := func(path string) string {
		info, err := os.Stat(path)
		if err != nil {
			return ""
		}
		target, _ := filepath.EvalSymlinks(path)
		return fmt.Sprintln(target, info.Size(), info.Mode(), info.ModTime().UnixNano())
	}
	var plugins string
	for _, path := range append(pluginPaths(endpoint), endpoint.LookPath("docker-compose")) {
		plugins += describe(path)
	}
	if plugins == "" {
		return ""
	}
	return describe(endpoint.LookPath("docker")) + plugins
}
