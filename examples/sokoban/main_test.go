package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// table is the real binary, played with nothing but a NATS library.
type table struct {
	t       *testing.T
	sokoban processtest.Binary
	dir     string
	node    *processtest.Process
	conn    *nats.Conn
}

func sitDown(t *testing.T, flags ...string) *table {
	tb := &table{t: t, sokoban: processtest.Build(t, "examples/sokoban"), dir: t.TempDir()}
	tb.start(flags...)
	return tb
}

func (tb *table) start(flags ...string) {
	tb.node = tb.sokoban.StartNode(tb.t, tb.dir, flags...)
	var err error
	tb.conn, err = nats.Connect(tb.node.URL, nats.NoReconnect())
	require.NoError(tb.t, err)
	tb.t.Cleanup(tb.conn.Close)
}

func (tb *table) request(subject, payload string) *nats.Msg {
	reply, err := tb.conn.Request(subject, []byte(payload), processtest.Patience)
	require.NoError(tb.t, err, subject)
	return reply
}

func (tb *table) do(subject, payload string) string {
	reply := tb.request(subject, payload)
	require.Empty(tb.t, reply.Header.Get("Nats-Service-Error"), "%s %s", subject, payload)
	return string(reply.Data)
}

func (tb *table) move(dir rune) { tb.do("app.sokoban.move", fmt.Sprintf(`{"dir":"%c"}`, dir)) }

// answer spells the wire format out, apart from the game's own types.
type answer struct {
	Level      string   `json:"level"`
	Board      []string `json:"board"`
	Moves      int      `json:"moves"`
	Pushes     int      `json:"pushes"`
	Solved     bool     `json:"solved"`
	TotalMoves int      `json:"total_moves"`
}

func (tb *table) get() (a answer) {
	require.NoError(tb.t, json.Unmarshal([]byte(tb.do("app.sokoban.get", "")), &a))
	return a
}

func (tb *table) quitAndVerify() {
	tb.node.Quit()
	assert.Contains(tb.t, tb.sokoban.Succeed(tb.t, "replay", "verify", tb.dir, "--json"), `"ok":true`)
}

func TestSavesAndLogsOutliveTheLevelFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my set.xsb")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff; #1\r\n######\r\n#@$-.#\r\n######\r\n\r\n#####\r\n#.$@#\r\n#####\r\n"), 0o600))
	tb := sitDown(t, "--levels", file)
	tb.move('r')
	tb.do("app.save.write", `{"slot":"half way"}`)
	tb.do("app.scene.load", `{"scene":"my set/2"}`)
	tb.move('l')
	require.NoError(t, os.Remove(file))
	tb.quitAndVerify()

	tb.start()
	assert.Equal(t, answer{"my set/2", []string{"#####", "#*@ #", "#####"}, 1, 1, true, 2}, tb.get())
	tb.do("app.save.load", `{"slot":"half way"}`)
	assert.Equal(t, answer{"my set/1", []string{"######", "# @$.#", "######"}, 1, 1, false, 1}, tb.get())
	tb.quitAndVerify()
}

func TestABrokenLevelStopsTheStart(t *testing.T) {
	sokoban := processtest.Build(t, "examples/sokoban")
	sokoban.Dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(sokoban.Dir, "bad.sok"), []byte("; Gap\n#####\n#@$.#\n## ##\n"), 0o600))
	result := sokoban.Run(t, "run", "--levels", "bad.sok")
	assert.Equal(t, 2, result.Code)
	assert.Contains(t, result.Stderr, "bad.sok:4: the level is not enclosed")
	assert.NoDirExists(t, filepath.Join(sokoban.Dir, "data"))
}

func TestFocusIsSeenOnceAndReplaysToTheLastDigit(t *testing.T) {
	tb := sitDown(t)
	all, err := tb.conn.SubscribeSync("app.>")
	require.NoError(t, err)
	const lost = `{"subject":"focus","has_focus":false}`
	require.NoError(t, tb.conn.Publish("app.application.changed", []byte(lost)))
	reply := tb.request("app.application.get", `{"subject":"focus"}`)
	assert.Contains(t, string(reply.Data), `"has_focus":false`)

	var seen []string
	for kind := ""; kind != "answer"; {
		m, err := all.NextMsg(processtest.Patience)
		require.NoError(t, err)
		assert.NotEmpty(t, m.Header.Get("Reprise-Seq"))
		if kind = m.Header.Get("Reprise-Kind"); m.Subject == "app.application.changed" {
			seen = append(seen, string(m.Data))
		}
	}
	assert.Equal(t, []string{lost}, seen)

	tb.quitAndVerify()
	assert.Equal(t, string(reply.Data)+"\n", tb.sokoban.Succeed(t,
		"replay", "ask", tb.dir, "--at", reply.Header.Get("Reprise-Seq"), "app.application.get", `{"subject":"focus"}`, "--json"))
}

func TestBadRequestsGetTheirCodeAndTheNextOneWorks(t *testing.T) {
	tb := sitDown(t)
	address, err := url.Parse(tb.node.URL)
	require.NoError(t, err)
	_, err = nats.Connect(address.Host)
	assert.ErrorIs(t, err, nats.ErrAuthorization)

	tb.move('u')
	for _, bad := range []struct{ subject, payload, code string }{
		{"app.sokoban.move", `{"dir":`, "400"},
		{"app.sokoban.move", `{"dir":"north"}`, "400"},
		{"app.sokoban.move", ``, "400"},
		{"app.sokoban.solved", `{}`, "403"},
		{"app.sokoban.fly", `{}`, "404"},
		{"app.sokoban.move", `{"dir":"u"}`, "409"},
		{"app.scene.load", `{"scene":"nowhere"}`, "409"},
		{"app.sokoban.move", `"` + strings.Repeat("x", bus.MaxPayload) + `"`, "413"},
	} {
		assert.Equal(t, bad.code, tb.request(bad.subject, bad.payload).Header.Get("Nats-Service-Error-Code"), "%s %.20s", bad.subject, bad.payload)
		assert.Equal(t, 1, tb.get().Moves)
	}
	tb.quitAndVerify()
}

func TestTheDemoRunsAndItsSuggestionsWork(t *testing.T) {
	sokoban, dir := processtest.Build(t, "examples/sokoban"), t.TempDir()
	out := processtest.Build(t, "examples/sokoban/demo").Succeed(t, "-sokoban", sokoban.Path, "-dir", dir)
	assert.Contains(t, out, "solved: true")
	suggested := regexp.MustCompile(`sokoban\S* ((?:replay|save) .*\S) +#`).FindAllStringSubmatch(out, -1)
	require.Len(t, suggested, 3)
	for _, command := range suggested {
		sokoban.Succeed(t, strings.Fields(command[1])...)
	}
}
