package rest

import (
	"net/http"
	"strings"

	"arbiter/internal/app"
)

const signOutPath = "/sign-out"

// tokenOf looks only in the header. A cookie would also go to every other server on 127.0.0.1, and a URL ends up in logs.
func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func callerOf(r *http.Request, a *app.App) (*app.App, error) {
	return a.As(r.Context(), tokenOf(r), app.ClientName(app.Product(r.UserAgent()), "REST"))
}

func identified(a *app.App, serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller, err := callerOf(r, a); err != nil {
			fail(w, r, a, err)
		} else {
			serve.withinLimits(w, r, caller)
		}
	})
}

// WithToken lets through only requests that have a token, of either kind. It does not say which, so next cannot act as a person.
func WithToken(a *app.App, next http.Handler) http.Handler {
	return identified(a, func(w http.ResponseWriter, r *http.Request, _ *app.App) { next.ServeHTTP(w, r) })
}

func signOut(w http.ResponseWriter, r *http.Request, caller *app.App) {
	if err := caller.SignOut(r.Context(), tokenOf(r)); err != nil {
		fail(w, r, caller, err)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}
