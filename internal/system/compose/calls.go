package compose

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Call is an address that a variable holds. Its port is zero if the variable does not say.
type Call struct {
	Variable, Host string
	Port           uint16
}

// IsLocal reports whether a call is to whichever machine or container makes it.
func (c Call) IsLocal() bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "[::1]", "0.0.0.0"}, c.Host)
}

// IsToHost reports whether it is the name by which a container reaches the machine that it runs on.
func (c Call) IsToHost() bool {
	return slices.Contains([]string{"host.docker.internal", "host.containers.internal", "172.17.0.1"}, c.Host)
}

var (
	addressPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|,|://(?:[^/\s]*@)?)([A-Za-z0-9][\w.-]*|\[::1\])(?::(\d{1,5})\b)?`)
	})
	hostKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(.*)(HOST|HOSTNAME|SERVER|ADDR|ADDRESS)$`) })
)

// CallsIn finds URLs, host:port pairs, and hosts under names such as DB_HOST, which take their port from DB_PORT.
func CallsIn(variables map[string]string) []Call {
	var calls []Call
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		named := hostKey().FindStringSubmatch(key)
		for _, match := range addressPattern().FindAllStringSubmatch(variables[key], -1) {
			port := match[2]
			if port == "" && !strings.Contains(match[0], "://") {
				if named == nil {
					continue
				}
				port = variables[named[1]+"PORT"]
			}
			number, _ := strconv.ParseUint(port, 10, 16)
			calls = append(calls, Call{key, strings.ToLower(match[1]), uint16(number)})
		}
	}
	return calls
}
