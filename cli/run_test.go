package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
)

func TestASecondNodeInAFolderNamesTheFirst(t *testing.T) {
	c := newCounter(t)
	first := c.start()
	second := c.Run(t, "run")
	assert.Equal(t, 2, second.Code)
	assert.Contains(t, second.Stderr, fmt.Sprintf("pid %d", first.PID()))
	assert.Equal(t, first.URL+"\n", c.Succeed(t, "url"))
	assert.Equal(t, "0", c.send("app.counter.get"))
}

func TestCommandsSayThatAKilledNodeIsNotRunning(t *testing.T) {
	c := newCounter(t)
	c.start().Kill()
	require.FileExists(t, c.path("node.json"))
	for _, args := range []string{"url", "url --json", "status", "send app.counter.get", "join echo"} {
		result := c.Run(t, strings.Fields(args)...)
		assert.Equal(t, 2, result.Code, args)
		assert.Regexp(t, `no node is running in data: .*without quitting.*\n.*run --dir data,`, result.Stderr, args)
		assert.Empty(t, result.Stdout, args)
	}
	assert.Equal(t, c.start().URL+"\n", c.Succeed(t, "url"))
}

func TestFlagsChooseTheGameToStartWith(t *testing.T) {
	c := newCounter(t)
	node := c.start("--seed", "0")
	c.send("app.counter.add")
	c.send("app.save.write", `{"slot":"one"}`)
	c.send("app.counter.add")
	node.Quit()
	assert.EqualValues(t, "0", c.newestLog().Seed)

	for _, start := range []struct{ flags, want string }{{"", "2"}, {"--load one", "1"}, {"--new --keep-logs 2", "0"}} {
		node := c.start(strings.Fields(start.flags)...)
		assert.Equal(t, start.want, c.send("app.counter.get"), start.flags)
		node.Quit()
	}
	logs, err := filepath.Glob(c.path("sessions", "*.rlog"))
	require.NoError(t, err)
	assert.Len(t, logs, 2)
}

func TestWrongUseExitsWith2AndMakesNoFolder(t *testing.T) {
	c := newCounter(t)
	for args, want := range map[string]string{
		"walk":                        `unknown command "walk"`,
		"run data":                    `unknown command "data"`,
		"run --fast":                  "see counter run --help",
		"run --new --load one":        "[new load]",
		"run --load=":                 "name a slot",
		"run --dir=":                  "name a data folder",
		"run --seed -1":               "--seed",
		"run --capture often":         "want budget or every-step",
		"run --keep-logs -1":          "cannot be negative",
		"run --log-level loud":        "want debug, info, warn or error",
		"run --log-format xml":        "want text or json",
		"run --metrics :0":            "want a loopback address",
		"run --metrics 127.0.0.1":     "want a loopback address and port",
		"url":                         "no node is running in data",
		"status":                      "no node is running in data",
		"send app.counter.get":        "no node is running in data",
		"send":                        "usage: counter send SUBJECT [PAYLOAD]",
		"join":                        "usage: counter join NAME",
		"send get":                    "is not a subject",
		"send app.counter.get {":      "not JSON",
		"send app.counter.get --to 1": "is not a SaveID",
		"join ghost":                  `no guest "ghost"; it has echo`,
	} {
		result := c.Run(t, strings.Fields(args)...)
		assert.Equal(t, 2, result.Code, args)
		assert.Contains(t, result.Stderr, want, args)
		assert.Empty(t, result.Stdout, args)
	}
	assert.NoDirExists(t, c.path())
}

func TestAStartThatFailsSaysWhy(t *testing.T) {
	c := newCounter(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for want, flags := range map[string][]string{
		taken.Addr().String(): {"--listen", taken.Addr().String()},
		`"a.b"`:               {"--namespace", "a.b"},
		`"missing"`:           {"--load", "missing"},
	} {
		result := c.Run(t, append([]string{"run"}, flags...)...)
		assert.Equal(t, 2, result.Code, flags)
		assert.Contains(t, result.Stderr, want)
	}

	c.start().Quit()
	require.NoError(t, os.WriteFile(c.path("saves", "auto.db"), []byte("scribble"), 0o600))
	result := c.Run(t, "run")
	assert.Equal(t, 3, result.Code)
	assert.Contains(t, result.Stderr, "replay fork")
}

func TestStatusAndSendFindAGameInAnyNamespace(t *testing.T) {
	c := newCounter(t)
	node := c.start("--namespace", "match7", "--log-format", "json", "--capture", "every-step", "--no-sync")
	assert.Equal(t, "{}", c.send("match7.counter.add", "--json"))
	assert.Equal(t, "1", c.send("counter.get", "--url", node.URL))
	undeclared := c.Run(t, "send", "match7.weather.rain")
	assert.Equal(t, 2, undeclared.Code)
	assert.Contains(t, undeclared.Stderr, "add --event\n")
	c.send("match7.weather.rain", "--event")
	assert.Equal(t, 1, c.Run(t, "send", "match7.scene.remove", `{"scene":"missing"}`).Code)

	var before, after reprise.Status
	c.decode(&before, "status")
	assert.Regexp(t, `game +counter 2.5.0\n(?s:.*)scenes +main\n`, c.Succeed(t, "status"))
	c.decode(&after, "status")
	assert.Equal(t, node.PID(), before.PID)
	assert.Equal(t, before.Seq, after.Seq, "asking logs nothing")

	node.AwaitOutput("the game is running")
	for line := range strings.Lines(node.Kill().Stderr) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

func TestMetricsAndProfilesAnswerOnlyByALoopbackName(t *testing.T) {
	c := newCounter(t)
	node := c.start("--metrics", "127.0.0.1:0")
	node.AwaitOutput("/metrics\n")
	base := regexp.MustCompile(`http://[^/]+`).FindString(node.Stderr())
	get := func(path, host string) (int, string) {
		request, err := http.NewRequest(http.MethodGet, base+path, nil)
		require.NoError(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}

	c.send("app.counter.add")
	var status reprise.Status
	c.decode(&status, "status")
	_, metrics := get("/metrics", "")
	assert.Contains(t, metrics, fmt.Sprintf("\nreprise_seq{game=\"counter\"} %d\n", status.Seq))
	assert.Contains(t, metrics, "\ngo_goroutines ")
	_, stacks := get("/debug/pprof/goroutine?debug=1", "localhost")
	assert.Contains(t, stacks, "cli.Main")
	code, _ := get("/metrics", "rebound.example")
	assert.Equal(t, http.StatusForbidden, code)
}

func TestVersionAndCompletion(t *testing.T) {
	c := newCounter(t)
	assert.Regexp(t, `^counter 2\.5\.0 \(reprise \S+\)\n$`, c.Succeed(t, "--version"))
	assert.Contains(t, c.Succeed(t, "completion", "bash"), "__start_counter")
	assert.Contains(t, c.Succeed(t, "__complete", "join", ""), "echo\n")
	assert.Contains(t, c.Succeed(t, "__complete", "run", "--capture", ""), "every-step\n")
}
