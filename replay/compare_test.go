package replay

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

func TestPayloadsAreComparedByValue(t *testing.T) {
	for _, same := range [][2]string{
		{`{"a":1,"b":2}`, "{ \"b\": 2,\n\"a\": 1 }"}, {`"\u003c"`, `"<"`}, {`1.0`, `1`}, {`1e21`, `1e+21`}, {``, `{}`},
	} {
		assert.True(t, machine.SameJSON([]byte(same[0]), []byte(same[1])), "%q", same)
	}
	for _, differ := range [][2]string{
		{`9007199254740993`, `9007199254740992`}, {`0.1`, `0.10000000000000002`}, {`[1,2]`, `[2,1]`}, {`"1"`, `1`},
		{`{"a":null}`, `{}`}, {`{`, `"{"`}, {`{"a":1,"a":2}`, `{"a":2}`},
	} {
		a, b := bus.Message{Data: []byte(differ[0])}, bus.Message{Data: []byte(differ[1])}
		assert.False(t, machine.SameMessage(&a, &b), "%q", differ)
		assert.NotEmpty(t, messageDifferences(&a, &b), "%q", differ)
	}
}

func TestAMessageIsOneLineOfJSONWhateverItHolds(t *testing.T) {
	for data, want := range map[string]string{
		"": "{}", `{ "big": 18446744073709551615 }`: `{ "big": 18446744073709551615 }`, "[1,\r\n2]": "[1,  2]", "not\nJSON": `"not\nJSON"`,
	} {
		m := Message{Message: bus.Message{Topic: "a.\"\xff", Source: "\n", Data: []byte(data), Err: bus.ErrRefused}, Time: 1250 * time.Millisecond}
		line, err := m.MarshalJSON()
		require.NoError(t, err)
		var got struct {
			Time  float64
			Error string
			Data  json.RawMessage
		}
		require.NoError(t, json.Unmarshal(line, &got), "%s", line)
		assert.NotContains(t, string(line), "\n")
		assert.Equal(t, want, string(got.Data))
		assert.Equal(t, 1.25, got.Time)
		assert.Equal(t, bus.ErrRefused.Text, got.Error)
	}
}

func TestAReportShowsALogsTextAsText(t *testing.T) {
	evil := bus.Message{Seq: 1, Topic: "a.\x1b[2J", Source: "\x1b]0;x\a", Data: []byte("\"\u009b\"")}
	d := messageDivergence(&bus.Step{Messages: []bus.Message{evil}}, 1, &evil, nil)
	d.add(Difference{&Component{Type: "\x1b"}, "\x1b", evil.Data, nil})
	d.Note, d.RecordedWith.GameVersion = "\x1b", "\x1b"
	assert.NotRegexp(t, "[\x1b\a\u009b]", d.Error())
}
