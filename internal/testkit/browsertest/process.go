package browsertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

// process is a browser's processes, and the socket that commands them. Both protocols
// number their commands in the same way. One goroutine may use it at a time.
type process struct {
	t      testing.TB
	name   string
	cmd    *exec.Cmd
	socket *websocket.Conn
	lastID int
}

type object = map[string]any

// find returns the first of some programs that is installed, or skips the test.
func find(t testing.TB, names ...string) string {
	if runtime.GOOS != "linux" {
		t.Skip("browsers are driven on Linux only")
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not installed", names[0])
	return ""
}

// profileFolder is like t.TempDir, but a killed browser that is slow to die does not fail its removal.
func profileFolder(t testing.TB) string {
	dir, err := os.MkdirTemp("", "browsertest-")
	require.NoError(t, err)
	t.Cleanup(func() { eventually(func() bool { return os.RemoveAll(dir) == nil }) })
	return dir
}

var listening = regexp.MustCompile(`listening on (ws://\S+)\n`)

// launch starts a browser, and connects to the address that it prints, with a path added.
func launch(t testing.TB, name string, cmd *exec.Cmd, path string) *process {
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, startGroup(cmd))
	p := &process{t: t, name: name, cmd: cmd}
	t.Cleanup(p.kill)
	var output []byte
	found := eventually(func() bool { output, _ = os.ReadFile(log.Name()); return listening.Match(output) })
	require.True(t, found, "%s did not start:\n%s", name, output)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	p.socket, _, err = websocket.Dial(ctx, string(listening.FindSubmatch(output)[1])+path, nil)
	require.NoError(t, err)
	p.socket.SetReadLimit(-1)
	return p
}

func (p *process) kill() {
	if p.cmd.ProcessState == nil {
		killGroup(p.cmd)
		_ = p.cmd.Wait() // it says that it was killed
	}
	if p.socket != nil {
		_ = p.socket.CloseNow()
	}
}

// call sends a command and decodes its result, unless that is nil. Events are passed over.
func (p *process) call(command object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	p.lastID++
	command["id"] = p.lastID
	err := wsjson.Write(ctx, p.socket, command)
	for err == nil {
		var reply struct {
			ID            int
			Result, Error json.RawMessage
			Message       string
		}
		switch err = wsjson.Read(ctx, p.socket, &reply); {
		case err != nil || reply.ID != p.lastID:
		case reply.Error != nil:
			err = errors.New(string(reply.Error) + " " + reply.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
	return fmt.Errorf("%s: %s: %w", p.name, command["method"], err)
}
