package viewer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
)

const patience = time.Minute

// client calls a running view command.
type client struct {
	t   *testing.T
	url string
}

// serve runs the view command until the test ends.
func serve(t *testing.T, game *lifecycle.Game, path string) client {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	output, writer := io.Pipe()
	cmd := Command(game)
	cmd.SetArgs([]string{path})
	cmd.SetOut(writer)
	cmd.SetErr(io.Discard)
	ended := make(chan error)
	go func() {
		err := cmd.ExecuteContext(ctx)
		writer.CloseWithError(err)
		ended <- err
	}()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-ended)
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return client{t, strings.TrimSpace(line)}
}

// route returns the URL of a route, with parameters given as names and values.
func (c client) route(name string, params ...any) string {
	query := url.Values{}
	for i := 0; i < len(params); i += 2 {
		query.Set(fmt.Sprint(params[i]), fmt.Sprint(params[i+1]))
	}
	return c.url + "api/" + name + "?" + query.Encode()
}

func (c client) fetch(target string, change ...func(*http.Request)) (*http.Response, []byte) {
	c.t.Helper()
	request, err := http.NewRequest(http.MethodGet, target, nil)
	require.NoError(c.t, err)
	for _, apply := range change {
		apply(request)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response, body
}

// ask returns a route's answer, or the last if it sends several.
func ask[T any](c client, route string, params ...any) (answer T) {
	c.t.Helper()
	response, body := c.fetch(c.route(route, params...))
	require.Equal(c.t, http.StatusOK, response.StatusCode, "%s", body)
	last := body[bytes.LastIndexByte(bytes.TrimSpace(body), '\n')+1:]
	require.NotContains(c.t, string(last), `{"failed"`)
	require.NoError(c.t, json.Unmarshal(last, &answer))
	return answer
}

// eventually polls until done returns true, or patience runs out.
func eventually(done func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(15 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

// timeline waits until the summary has caught up with the log.
func (c client) timeline(params ...any) (answer timelineAnswer) {
	c.t.Helper()
	last := ask[sessionAnswer](c, "session", params...).LastSeq
	require.True(c.t, eventually(func() bool {
		answer = ask[timelineAnswer](c, "timeline", params...)
		return answer.Read.Seq == last || answer.Trouble != ""
	}))
	return answer
}
