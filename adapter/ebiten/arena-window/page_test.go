//go:build !js

package main

import (
	"bytes"
	"encoding/json"
	"image/png"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/internal/testkit/browsertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/tools/web"
)

const maxPage = 6_000_000 // bytes

func TestThePage(t *testing.T) {
	page := web.Page{Name: "arena", Title: "Arena", Source: ".", Dir: t.TempDir()}
	size, err := page.Build(t.Context())
	require.NoError(t, err)
	t.Logf("the page has %d bytes", size)
	require.Less(t, size, int64(maxPage), "all of its files together, as they are sent")
	files, err := web.Handler(page.Dir)
	require.NoError(t, err)
	server := httptest.NewServer(files)
	defer server.Close()
	arena := processtest.Build(t, "examples/arena")

	browsertest.Each(t, func(t *testing.T, b *browsertest.Browser) {
		if strings.HasSuffix(t.Name(), "firefox") && os.Getenv("DISPLAY") == "" {
			t.Skip("Firefox has no WebGL without a display: use xvfb-run")
		}
		p := open(t, b, arena, server.URL)
		born := p.look(p.report()).At
		p.hold(browsertest.F5)
		p.holdUntil(func(s game.Sight) bool { return s.At.Y > born.Y }, browsertest.Space, browsertest.Down)
		p.requirePicture("arena")
		before := p.holdUntil(func(s game.Sight) bool { return s.Paused }, browsertest.Letter('p'))
		p.Close()

		p = open(t, b, arena, server.URL)
		report := p.report()
		after := p.lookAt(report, "first_seq")
		require.Equal(t, []any{before.At, before.Health, before.Kills}, []any{after.At, after.Health, after.Kills}, "it goes on where the tab was closed")
		require.Contains(t, arena.Succeed(t, "replay", "cat", report, "--subject", "app.lifecycle.recovered"), "recovered")
		if p.look(report).Paused {
			p.holdUntil(playing, browsertest.Letter('p'))
		}
		p.holdUntil(func(s game.Sight) bool { return s.At.Y < before.At.Y }, browsertest.Up)

		other := b.Open("about:blank")
		p.Await("document.hidden")
		p.Eval(`document.querySelector("#report").click()`, nil)
		require.True(t, p.look(p.downloaded()).Paused, "Arena pauses when it loses focus")
		other.Close()
		p.Show()
		p.Await("document.hasFocus()")
		p.holdUntil(playing)

		report = p.report()
		var verdict struct{ OK bool }
		require.NoError(t, json.Unmarshal([]byte(arena.Succeed(t, "replay", "verify", report, "--json")), &verdict))
		require.True(t, verdict.OK)
		arena.Succeed(t, "save", "check", quickSlot, "--dir", report)
	})
}

func playing(s game.Sight) bool { return !s.Paused }

// player plays with the keyboard alone, and learns how the game stands from its reports.
type player struct {
	*browsertest.Tab
	t       *testing.T
	browser *browsertest.Browser
	arena   processtest.Binary
}

func open(t *testing.T, b *browsertest.Browser, arena processtest.Binary, url string) player {
	p := player{b.Open(url), t, b, arena}
	p.Await(`document.activeElement.tagName === "CANVAS" && !document.querySelector("#report").disabled`)
	p.frames()
	return p
}

// frames waits for several frames, in each of which the game is updated.
func (p player) frames() {
	p.Eval("(async () => { for (let i = 0; i < 8; i++) await new Promise(requestAnimationFrame) })()", nil)
}

// holdUntil holds keys, again and again if need be, until the game stands as wanted.
func (p player) holdUntil(wanted func(game.Sight) bool, keys ...browsertest.Key) game.Sight {
	for tries := 0; ; tries++ {
		p.hold(keys...)
		sight := p.look(p.report())
		if wanted(sight) {
			return sight
		}
		require.Less(p.t, tries, 10, "%+v", sight)
	}
}

func (p player) hold(keys ...browsertest.Key) {
	p.Hold(p.frames, keys...)
	p.frames()
}

func (p player) report() (path string) {
	p.Press(browsertest.Shift, browsertest.Tabulator)
	p.Press(browsertest.Enter)
	path = p.downloaded()
	p.Await(`document.activeElement.tagName === "CANVAS"`)
	return path
}

func (p player) downloaded() string { return p.browser.Downloaded("arena-report-*.zip") }

// look returns how the game stands at the end of a report.
func (p player) look(report string) game.Sight { return p.lookAt(report, "last_seq") }

// lookAt takes the name of a seq in what "replay info" says of the report's last session.
func (p player) lookAt(report, seq string) (sight game.Sight) {
	var info map[string]json.RawMessage
	require.NoError(p.t, json.Unmarshal([]byte(p.arena.Succeed(p.t, "replay", "info", report, "--json")), &info))
	answer := p.arena.Succeed(p.t, "replay", "ask", report, "--at", string(info[seq]), "app.arena.look", "--json")
	require.NoError(p.t, json.Unmarshal([]byte(answer), &sight))
	return sight
}

// requirePicture requires that the tab shows the hero's colour, which the bar of the volume has too.
func (p player) requirePicture(name string) {
	picture, err := png.Decode(bytes.NewReader(p.Screenshot(name)))
	require.NoError(p.t, err)
	wantR, wantG, wantB, _ := game.HeroColor.RGBA()
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r == wantR && g == wantG && b == wantB {
				return
			}
		}
	}
	require.Fail(p.t, "no pixel has the hero's colour")
}
