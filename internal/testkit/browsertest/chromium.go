package browsertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BlockSiteData are the preferences of a player who lets no site store anything in Chromium.
const BlockSiteData = `{"profile": {"default_content_setting_values": {"cookies": 2}}}`

// Chromium starts Chromium with no window, and with at most one file of preferences.
func Chromium(t testing.TB, preferences ...string) *Browser {
	program, profile := find(t, "chromium", "chromium-browser", "google-chrome"), profileFolder(t)
	for _, p := range preferences {
		require.NoError(t, os.Mkdir(filepath.Join(profile, "Default"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(profile, "Default", "Preferences"), []byte(p), 0o600))
	}
	args := []string{
		"--headless", "--user-data-dir=" + profile, "--remote-debugging-port=0", fmt.Sprintf("--window-size=%d,%d", width, height),
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-breakpad",
		"--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-dev-shm-usage", "--mute-audio",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	b := &Browser{t: t, downloads: t.TempDir()}
	c := chromium{b, map[string]string{}, new(int)}
	b.protocol, b.start = c, func() *process {
		cmd := exec.Command(program, append(args, "about:blank")...)
		cmd.Env = append(os.Environ(), "TMPDIR="+profile)
		b.process = launch(t, "chromium", cmd, "")
		c.must("", "Browser.setDownloadBehavior", object{"behavior": "allow", "downloadPath": b.downloads}, nil)
		return b.process
	}
	b.start()
	return b
}

// DevTools sends a tab of Chromium a command of the DevTools protocol, and decodes its result unless that is nil.
func (tab *Tab) DevTools(method string, params map[string]any, result any) {
	tab.b.t.Helper()
	tab.b.protocol.(chromium).must(tab.id, method, params, result)
}

// chromium speaks the DevTools protocol.
type chromium struct {
	b         *Browser
	sessions  map[string]string // of each tab
	modifiers *int
}

// send sends a command to a tab, or with no id to the browser.
func (c chromium) send(id, method string, params object, result any) error {
	command := object{"method": method, "params": params}
	if id != "" {
		command["sessionId"] = c.sessions[id]
	}
	return c.b.process.call(command, result)
}

func (c chromium) must(id, method string, params object, result any) {
	c.b.t.Helper()
	require.NoError(c.b.t, c.send(id, method, params, result))
}

func (c chromium) newTab() string {
	var made struct{ TargetID, SessionID string }
	c.must("", "Target.createTarget", object{"url": "about:blank"}, &made)
	c.must("", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made)
	c.sessions[made.TargetID] = made.SessionID
	return made.TargetID
}

func (c chromium) navigate(id, url string) { c.must(id, "Page.navigate", object{"url": url}, nil) }
func (c chromium) activate(id string)      { c.must(id, "Page.bringToFront", object{}, nil) }
func (c chromium) closeTab(id string)      { c.must("", "Target.closeTarget", object{"targetId": id}, nil) }

func (c chromium) evaluate(id, expression string) (string, error) {
	var got struct {
		Result           struct{ Value, Description string }
		ExceptionDetails *struct{}
	}
	err := c.send(id, "Runtime.evaluate", object{"expression": expression, "awaitPromise": true}, &got)
	if got.ExceptionDetails != nil {
		err = errors.New(got.Result.Description)
	}
	return got.Result.Value, err
}

func (c chromium) key(id string, k Key, down bool) {
	const shift = 8
	event := object{"type": "keyUp", "key": k.key, "code": k.code, "windowsVirtualKeyCode": k.virtual}
	if down {
		event["type"], event["text"] = "keyDown", k.text
	}
	if k == Shift {
		*c.modifiers ^= shift
	}
	event["modifiers"] = *c.modifiers
	c.must(id, "Input.dispatchKeyEvent", event, nil)
}

func (c chromium) click(id string, x, y int) {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		c.must(id, "Input.dispatchMouseEvent", object{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
	}
}

func (c chromium) screenshot(id string) string {
	var shot struct{ Data string }
	c.must(id, "Page.captureScreenshot", object{}, &shot)
	return shot.Data
}
