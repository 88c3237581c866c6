package secret

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// secretStems mark a key wherever they appear in it.
	secretStems = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "apikey", "privatekey", "accesskey", "requirepass", "masterauth"}
	// secretWords mark a key only as whole words, so that KEYCLOAK_HOST and AUTHOR stay readable.
	secretWords = []string{"key", "keys", "pass", "pw", "pwd", "auth", "authorization", "salt", "cookie", "signature"}
	// locators end a key that says where a secret is, not what it is.
	locators = []string{"port", "file", "path", "dir"}
	// descriptors end a key that is about authentication without being a credential.
	descriptors = []string{"url", "uri", "host", "domain", "method", "type", "mode", "enabled", "user", "username", "name", "provider", "timeout"}
)

// IsKey reports whether a variable, flag or field of this name holds a secret.
func IsKey(key string) bool {
	words := splitWords(key)
	if len(words) == 0 || key == "PWD" || slices.Contains(locators, words[len(words)-1]) {
		return false
	}
	joined := strings.Join(words, "")
	if slices.ContainsFunc(secretStems, func(stem string) bool { return strings.Contains(joined, stem) }) {
		return true
	}
	return !slices.Contains(descriptors, words[len(words)-1]) &&
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}

// splitWords lower-cases the words of snake_case, kebab-case, dotted and camelCase names.
func splitWords(key string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range key {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

// ValuesOf returns the secrets in one variable: its whole value under a secret's name, and any password in a URL.
func ValuesOf(key, value string) []string {
	var found []string
	if value != "" && IsKey(key) {
		found = append(found, value)
	}
	if strings.Contains(value, "@") {
		for _, match := range urlPassword.pattern().FindAllStringSubmatch(value, -1) {
			found = append(found, match[2])
		}
	}
	return found
}
