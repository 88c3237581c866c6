package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

var (
	// secretStems mark a key wherever they appear in it.
	secretStems = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "masterauth", "basicauth"}
	// secretWords mark a key only as whole words, so that KEYCLOAK_HOST and AUTHOR stay readable.
	secretWords = []string{"key", "keys", "pass", "pw", "pwd", "auth", "authorization", "salt", "cookie", "signature"}
	// secretEndings also mark a word that is run together, as in DBPASS, unless it is one of the lookAlikes.
	secretEndings = []string{"pass", "key", "pwd"}
	lookAlikes    = []string{"bypass", "compass", "valkey", "monkey", "hotkey", "turkey", "oldpwd", "hockey", "pkey", "fkey"}
	// locators end a key that says where a secret is, or what went wrong with one, and not what it is.
	locators = []string{"port", "file", "path", "dir", "error", "exception"}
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
	return !slices.Contains(descriptors, words[len(words)-1]) && slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(secretWords, word) ||
			!slices.Contains(lookAlikes, word) && slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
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

// ValuesOf returns the secrets in one variable: its whole value under a secret's name, also as a URL would spell it,
// and any password in a URL or a connection string.
func ValuesOf(key, value string) []string {
	var found []string
	if value != "" && IsKey(key) {
		found = slices.Compact([]string{value, url.QueryEscape(value), url.PathEscape(value)})
	}
	if strings.Contains(value, "@") {
		for _, match := range urlPassword.pattern().FindAllStringSubmatch(value, -1) {
			found = append(found, match[2])
		}
	}
	// A token can stand where a user's name would, as in a Sentry DSN.
	if parsed, err := url.Parse(value); err == nil && len(parsed.User.Username()) >= 16 {
		found = append(found, parsed.User.Username())
	}
	for field := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" ;&?", r) }) {
		if name, inner, ok := strings.Cut(field, "="); ok && inner != "" && IsKey(name) {
			found = append(found, inner)
		}
	}
	return found
}
