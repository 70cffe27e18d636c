// Package browsertest drives real browsers, for tests. Chromium and Firefox have one
// interface, and neither reaches beyond loopback. A test is skipped if its browser is not installed.
//
//	browsertest.Each(t, func(t *testing.T, b *browsertest.Browser) {
//		tab := b.Open(server.URL)
//		tab.Await(`document.querySelector("#seat")`)
//		tab.Click("#seat")
//		require.Equal(t, "Ann", tab.Text("#name"))
//	})
package browsertest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// patience bounds every wait. Only a failure takes that long.
	patience = 3 * time.Minute
	poll     = 20 * time.Millisecond

	width, height = 1100, 760
)

// Browser is a running browser with a new profile. It ends with its test.
type Browser struct {
	t         testing.TB
	downloads string
	process   *process
	start     func() *process
	protocol
}

// protocol is what the two browsers do in different words. A tab is known by an id.
type protocol interface {
	newTab() (id string)
	navigate(id, url string)
	activate(id string)
	closeTab(id string)
	// evaluate awaits an expression whose value is a string.
	evaluate(id, expression string) (string, error)
	key(id string, k Key, down bool)
	click(id string, x, y int)
	screenshot(id string) (base64 string)
}

// Each runs a subtest in each browser.
func Each(t *testing.T, test func(*testing.T, *Browser)) {
	t.Run("chromium", func(t *testing.T) { test(t, Chromium(t)) })
	t.Run("firefox", func(t *testing.T) { test(t, Firefox(t)) })
}

// Restart kills the browser with no warning, and starts it again with the same profile and no tabs.
func (b *Browser) Restart() {
	b.process.kill()
	b.process = b.start()
}

// Downloaded waits for a finished download whose name matches a pattern, and moves it to a path that it returns.
func (b *Browser) Downloaded(pattern string) (path string) {
	b.t.Helper()
	require.True(b.t, eventually(func() bool {
		found, _ := filepath.Glob(filepath.Join(b.downloads, pattern))
		unfinished, _ := filepath.Glob(filepath.Join(b.downloads, "*.part"))
		if len(found) == 0 || len(unfinished) > 0 {
			return false
		}
		stat, err := os.Stat(found[0]) // Firefox first makes an empty file of that name
		path = filepath.Join(b.t.TempDir(), filepath.Base(found[0]))
		return err == nil && stat.Size() > 0 && os.Rename(found[0], path) == nil
	}), "nothing named %s was downloaded", pattern)
	return path
}

// Tab is an open page.
type Tab struct {
	b  *Browser
	id string
}

// Open loads a page in a new tab, which hides the others.
func (b *Browser) Open(url string) *Tab {
	tab := &Tab{b, b.newTab()}
	b.navigate(tab.id, url)
	return tab
}

// Show brings the tab to the front.
func (tab *Tab) Show() { tab.b.activate(tab.id) }

// Close closes the tab without asking its page.
func (tab *Tab) Close() { tab.b.closeTab(tab.id) }

// Eval awaits an expression, and decodes its value as JSON into result, unless that is nil.
func (tab *Tab) Eval(expression string, result any) {
	tab.b.t.Helper()
	require.NoError(tab.b.t, tab.eval(expression, result), "%.300s", expression)
}

func (tab *Tab) eval(expression string, result any) error {
	text, err := tab.b.evaluate(tab.id, "(async () => JSON.stringify((await ("+expression+")) ?? null))()")
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal([]byte(text), result)
}

// Await waits until an expression is truthy. Meanwhile it may throw, and the page may be loading.
func (tab *Tab) Await(condition string) {
	tab.b.t.Helper()
	var err error
	if !eventually(func() (holds bool) { err = tab.eval("!!(await ("+condition+"))", &holds); return holds }) {
		require.Fail(tab.b.t, "never true: "+condition, "the last error: %v\nthe page says: %s", err, tab.Text("body"))
	}
}

// Text returns what the first element of a selector shows.
func (tab *Tab) Text(selector string) (text string) {
	tab.b.t.Helper()
	tab.Eval(fmt.Sprintf("document.querySelector(%q).innerText", selector), &text)
	return text
}

// Click clicks the middle of the first element of a selector, with the mouse.
func (tab *Tab) Click(selector string) {
	tab.b.t.Helper()
	var box struct{ X, Y, Width, Height float64 }
	tab.Eval(fmt.Sprintf(`(e => (e.scrollIntoView({block: "nearest"}), e.getBoundingClientRect()))(document.querySelector(%q))`, selector), &box)
	tab.b.click(tab.id, int(box.X+box.Width/2), int(box.Y+box.Height/2))
}

// Hold presses keys in order, calls meanwhile, and lets go of them.
func (tab *Tab) Hold(meanwhile func(), keys ...Key) {
	for _, k := range keys {
		tab.b.key(tab.id, k, true)
	}
	meanwhile()
	for _, k := range keys {
		tab.b.key(tab.id, k, false)
	}
}

// Press presses keys together.
func (tab *Tab) Press(keys ...Key) { tab.Hold(func() {}, keys...) }

// Screenshot returns the tab as a PNG file. If REPRISE_SCREENSHOTS names a folder, it is kept there too.
func (tab *Tab) Screenshot(name string) []byte {
	tab.b.t.Helper()
	png, err := base64.StdEncoding.DecodeString(tab.b.screenshot(tab.id))
	require.NoError(tab.b.t, err)
	if dir := os.Getenv("REPRISE_SCREENSHOTS"); dir != "" {
		require.NoError(tab.b.t, os.WriteFile(filepath.Join(dir, name+"-"+tab.b.process.name+".png"), png, 0o600))
	}
	return png
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(poll) {
		if holds() {
			return true
		}
	}
	return false
}
