package viewer

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// contentPolicy lets the page load only its own files. Trusted Types make the
// browser refuse any attempt to turn a string into markup or script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var safetyHeaders = map[string]string{
	"Content-Security-Policy":      contentPolicy,
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// listen listens on a loopback address, and refuses any other.
func listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen %.80q is not HOST:PORT: try 127.0.0.1:8080", address)
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("--listen %.80q is not a loopback address: use 127.0.0.1:PORT, and an SSH tunnel to view from another machine", address)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // whatever the resolver would say
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// guard keeps other users of the machine, and other sites in the browser, away
// from a handler.
//
// The token is the first part of the path. It is not a cookie, since a browser
// sends those to every port of a host.
type guard struct {
	token string
	next  http.Handler
}

func newGuard(next http.Handler) *guard {
	token := rand.Text()
	return &guard{token, http.StripPrefix("/"+token, next)}
}

func (g *guard) url(address net.Addr) string { return fmt.Sprintf("http://%s/%s/", address, g.token) }

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range safetyHeaders {
		w.Header().Set(name, value)
	}
	token, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	origin := r.Header.Get("Origin")
	switch {
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()): // any port, for tunnels
		http.Error(w, "The viewer answers only as localhost or a loopback address.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "The viewer answers only its own page.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) != 1:
		http.Error(w, "Open the whole URL that the view command printed. It changes at each start.", http.StatusForbidden)
	case !inside:
		http.Redirect(w, r, "/"+g.token+"/", http.StatusFound)
	default:
		g.next.ServeHTTP(w, r)
	}
}
