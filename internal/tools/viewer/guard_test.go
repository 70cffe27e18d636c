package viewer

import (
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/cmdline"
)

func TestOnlyThePrintedURLIsServed(t *testing.T) {
	c := serve(t, nil, record(t).seal())
	page, err := url.Parse(c.url)
	require.NoError(t, err)
	root := "http://" + page.Host
	host := func(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }
	origin := func(name string) func(*http.Request) { return func(r *http.Request) { r.Header.Set("Origin", name) } }
	plain := func(*http.Request) {}

	for name, test := range map[string]struct {
		url    string
		change func(*http.Request)
		status int
	}{
		"the page":               {c.url, plain, 200},
		"without its last slash": {strings.TrimSuffix(c.url, "/"), plain, 200},
		"its own origin":         {c.route("session"), origin(root), 200},
		"through a tunnel":       {c.url, host("localhost:9999"), 200},
		"no token":               {root + "/", plain, 403},
		"no token for the API":   {root + "/api/session", plain, 403},
		"a part of the token":    {c.url[:len(c.url)-2] + "/", plain, 403},
		"another name":           {c.url, host("rebound.example:" + page.Port()), 403},
		"a name like loopback":   {c.url, host("127.0.0.1.example"), 403},
		"another origin":         {c.route("session"), origin("http://site.example"), 403},
		"another port's origin":  {c.route("session"), origin("http://127.0.0.1:1"), 403},
		"an opaque origin":       {c.route("session"), origin("null"), 403},
		"a write":                {c.route("session"), func(r *http.Request) { r.Method = http.MethodPost }, 405},
		"a file beside the page": {c.url + "%2e%2e/package.json", plain, 404},
	} {
		response, body := c.fetch(test.url, test.change)
		assert.Equal(t, test.status, response.StatusCode, name)
		assert.Equal(t, contentPolicy, response.Header.Get("Content-Security-Policy"), name)
		assert.NotContains(t, string(body), page.Path, name)
	}
}

func TestEachStartHasItsOwnToken(t *testing.T) {
	dir := record(t).seal()
	assert.NotEqual(t, path.Base(serve(t, nil, dir).url), path.Base(serve(t, nil, dir).url))
}

func TestWrongUseEndsTheCommand(t *testing.T) {
	dir := record(t).seal()
	junk := filepath.Join(t.TempDir(), "junk.rlog")
	require.NoError(t, os.WriteFile(junk, []byte(strings.Repeat("not a log\n", 100)), 0o600))
	for _, test := range []struct {
		args []string
		says string
		code int
	}{
		{[]string{dir, "--listen", "0.0.0.0:0"}, "not a loopback address", 2},
		{[]string{dir, "--listen", ":0"}, "not a loopback address", 2},
		{[]string{dir, "--listen", "8080"}, "not HOST:PORT", 2},
		{[]string{t.TempDir()}, "holds no logs", 2},
		{[]string{junk}, "junk.rlog", 3},
	} {
		cmd := Command(nil)
		cmd.SetArgs(test.args)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		err := cmd.Execute()
		assert.ErrorContains(t, err, test.says)
		assert.Equal(t, test.code, cmdline.ExitCode(err), test.args)
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	r := record(t)
	r.save("one")
	c := serve(t, bank(0), r.seal())
	for target, status := range map[string]int{
		c.route("state", "seq", "many"):                      400,
		c.route("state", "seq", 1, "open", "["):              400,
		c.route("state", "seq", 9999):                        404,
		c.route("why", "seq", -1):                            400,
		c.route("locate", "at", "yesterday"):                 400,
		c.route("timeline", "from", "NaN"):                   400,
		c.route("timeline", "from", -1e300, "to", 1e300):     200,
		c.route("timeline", "columns", -5):                   200,
		c.route("messages", "subject", "a.b.c.d"):            400,
		c.route("messages", "kind", "rumour"):                400,
		c.route("messages", "involving", "me"):               400,
		c.route("history", "id", accountID, "field", ".At["): 400,
		c.route("session", "session", "../sessions/other"):   404,
		c.route("slot", "slot", "../saves/one"):              404,
		c.route("fork", "seq", 9999):                         404,
	} {
		response, body := c.fetch(target)
		assert.Equal(t, status, response.StatusCode, "%s: %s", target, body)
	}
}

func TestThePageIsSelfContained(t *testing.T) {
	require.NoError(t, fs.WalkDir(page, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := page.ReadFile(name)
		assert.Contains(t, contentTypes, path.Ext(name), name)
		assert.NotRegexp(t, `https?://`, strings.ReplaceAll(string(data), "http://www.w3.org/2000/svg", ""), name)
		return err
	}))
}
