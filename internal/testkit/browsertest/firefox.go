package browsertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// firefoxPreferences add to those that Firefox sets for itself when it is driven.
var firefoxPreferences = object{
	// No name is looked up, so Firefox's own services reach nothing.
	"network.dns.disabled":                                  true,
	"network.trr.mode":                                      5,
	"network.proxy.type":                                    0,
	"network.captive-portal-service.enabled":                false,
	"network.connectivity-service.enabled":                  false,
	"services.settings.server":                              "data:,",
	"dom.push.connection.enabled":                           false,
	"media.gmp-manager.updateEnabled":                       false,
	"webgl.force-enabled":                                   true,
	"browser.download.folderList":                           2,
	"browser.download.alwaysOpenPanel":                      false,
	"dom.storageManager.prompt.testing":                     true,
	"dom.storageManager.prompt.testing.allow":               true,
	"browser.sessionstore.resume_from_crash":                false,
	"browser.download.always_ask_before_handling_new_types": false,
}

// Firefox starts Firefox with no window. It has WebGL only if there is a DISPLAY, such as xvfb-run gives.
func Firefox(t testing.TB) *Browser {
	program, profile := find(t, "firefox-esr", "firefox"), profileFolder(t)
	b := &Browser{t: t, downloads: t.TempDir()}
	preferences := maps.Clone(firefoxPreferences)
	preferences["browser.download.dir"] = b.downloads
	var file []byte
	for name, value := range preferences {
		text, _ := json.Marshal(value)
		file = fmt.Appendf(file, "user_pref(%q, %s);\n", name, text)
	}
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), file, 0o600))
	f := firefox{b}
	b.protocol, b.start = f, func() *process {
		cmd := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
		cmd.Env = append(os.Environ(), "HOME="+profile, "TMPDIR="+profile, "MOZ_CRASHREPORTER_DISABLE=1", "MOZ_REMOTE_SETTINGS_DEVTOOLS=1",
			"MOZ_HEADLESS_WIDTH="+strconv.Itoa(width), "MOZ_HEADLESS_HEIGHT="+strconv.Itoa(height))
		b.process = launch(t, "firefox", cmd, "/session")
		f.must("session.new", object{"capabilities": object{}}, nil)
		return b.process
	}
	b.start()
	return b
}

// firefox speaks WebDriver BiDi.
type firefox struct{ b *Browser }

func (f firefox) must(method string, params object, result any) {
	f.b.t.Helper()
	require.NoError(f.b.t, f.b.process.call(object{"method": method, "params": params}, result))
}

func (f firefox) newTab() string {
	var made struct{ Context string }
	f.must("browsingContext.create", object{"type": "tab"}, &made)
	return made.Context
}

func (f firefox) navigate(id, url string) {
	f.must("browsingContext.navigate", object{"context": id, "url": url, "wait": "interactive"}, nil)
}

func (f firefox) activate(id string) { f.must("browsingContext.activate", object{"context": id}, nil) }
func (f firefox) closeTab(id string) { f.must("browsingContext.close", object{"context": id}, nil) }

func (f firefox) evaluate(id, expression string) (string, error) {
	var got struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	params := object{"expression": expression, "target": object{"context": id}, "awaitPromise": true}
	err := f.b.process.call(object{"method": "script.evaluate", "params": params}, &got)
	if got.ExceptionDetails != nil {
		err = errors.New(got.ExceptionDetails.Text)
	}
	return got.Result.Value, err
}

func (f firefox) perform(id, device string, actions ...object) {
	f.must("input.performActions", object{"context": id, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f firefox) key(id string, k Key, down bool) {
	kind := "keyUp"
	if down {
		kind = "keyDown"
	}
	f.perform(id, "key", object{"type": kind, "value": string(k.webDriver)})
}

func (f firefox) click(id string, x, y int) {
	f.perform(id, "pointer", object{"type": "pointerMove", "x": x, "y": y}, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f firefox) screenshot(id string) string {
	var shot struct{ Data string }
	f.must("browsingContext.captureScreenshot", object{"context": id}, &shot)
	return shot.Data
}
