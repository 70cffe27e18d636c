package savecmd

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/cmdline"
)

func FuzzReadDocument(f *testing.F) {
	f.Add([]byte(`{"slot":"a","meta":{"seq":1,"custom":{"k":[1]}},"records":[{"id":"6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162","type":"t","version":1,"state":{"$map":[[1,2.5]]}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		slot, err := readDocument("f", text, true)
		if err != nil {
			require.Regexp(t, `^f:\d+:\d+: `, err.Error())
			return
		}
		var again bytes.Buffer
		require.NoError(t, writeDocument(&again, slot.Meta.Slot, nil, new(cmdline.Selection).Pick(slot.Records), "\n"))
		back, err := readDocument("f", again.Bytes(), true)
		require.NoError(t, err)
		require.Equal(t, slot.Records, back.Records)
	})
}
