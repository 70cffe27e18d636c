package savecmd

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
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

func TestALongDocumentKeepsItsOrderAndItsFirstFaultIsNamed(t *testing.T) {
	lines := make([]string, 5*share)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":"%s","type":"t","version":1,"order":%d,"state":1}`, state.IDFor(fmt.Sprint(i)), i)
	}
	read := func() (*state.Slot, error) {
		return readDocument("f", []byte(`{"records":[`+strings.Join(lines, ",\n")+"]}"), true)
	}
	slot, err := read()
	require.NoError(t, err)
	require.Len(t, slot.Records, len(lines))
	for i, r := range slot.Records {
		require.Equal(t, uint64(i), r.Order)
	}

	lines[5000] = "{,"
	for _, i := range []int{4000, 1500} {
		lines[i] = strings.Replace(lines[i], `"t"`, `""`, 1)
		_, err = read()
		require.ErrorContains(t, err, fmt.Sprintf("f:%d:1: ", i+1))
		require.ErrorContains(t, err, fmt.Sprint("/records/", i))
	}
}
