package compose

import (
	"path/filepath"
	"testing"
)

func TestRetarget(t *testing.T) {
	for before, want := range map[string]string{
		"U=postgres://u:p@localhost/x":          "U=postgres://u:p@localhost:6432/x",
		"U=postgresql+psycopg://localhost?a=b":  "U=postgresql+psycopg://localhost:6432?a=b",
		"U='jdbc:postgresql://127.0.0.1'":       "U='jdbc:postgresql://127.0.0.1:6432'",
		"P=5432\nU=postgres://[::1]:${P}/x":     "P=5432\nU=postgres://[::1]:6432/x",
		"U=localhost:5432,localhost:5432":       "U=localhost:6432,localhost:6432",
		"U=redis://localhost/0 db:5432":         "",
		"U=postgres://localhost.example.com/x":  "",
		"U=notlocalhost:5432 localhost:54320":   "",
		"HOST=localhost\nLISTEN=127.0.0.1:5432": "",
	} {
		model := mustLoad(t, files{"compose.yaml": web(`["5432:5432"]`), ".env": before}, nil)
		path := filepath.Join(model.Dir(), ".env")
		if got := string(model.Retarget(model, up1000(model), []string{path})[path]); got != want {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
	}
}
