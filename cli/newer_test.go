package cli_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
)

// rewrite changes the bytes of a file.
func rewrite(t *testing.T, path string, change func(data []byte)) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	change(data)
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

// makeLogNewer gives format 9 to a log.
func makeLogNewer(data []byte) { data[len("\x89RLOG\r\n\x1a")] = 9 }

// zipLog writes a report that has one log.
func zipLog(t *testing.T, log, report string) {
	data, err := os.ReadFile(log)
	require.NoError(t, err)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: "sessions/" + filepath.Base(log)})
	require.NoError(t, err)
	_, err = entry.Write(data)
	require.NoError(t, errors.Join(err, archive.Close(), os.WriteFile(report, zipped.Bytes(), 0o600)))
}

// makeSlotNewer gives format 9 to each head in a slot's file.
func makeSlotNewer(data []byte) {
	for _, head := range bytes.SplitAfter(data, []byte("reprise slot"))[1:] {
		head[8] = 9
		binary.LittleEndian.PutUint64(head, xxh3.Hash(head[8:16+binary.LittleEndian.Uint32(head[12:])]))
	}
}

func TestFilesFromANewerBuildAreCalledNewerAndLeftAlone(t *testing.T) {
	c := newCounter(t)
	node := c.start()
	c.send("app.counter.add")
	c.send("app.save.write", `{"slot":"new"}`)
	node.Quit()
	refused := func(commands ...string) {
		for _, args := range commands {
			result := c.Run(t, strings.Fields(args)...)
			assert.Equal(t, 2, result.Code, args)
			assert.Regexp(t, `has format 9, and this build reads up to format \d; use the newer build`, result.Stdout+result.Stderr, args)
			assert.NotRegexp(t, `damage|repair|rebuild|move it|--force`, result.Stdout+result.Stderr, args)
		}
	}

	rewrite(t, c.path("saves", "new.db"), makeSlotNewer)
	refused("save ls", "save show new", "save check", "save export new", "save diff auto new", "save cp new other",
		"save cp auto new", "replay fork data --slot new", "run --load new")

	logs, err := filepath.Glob(c.path("sessions", "*.rlog"))
	require.NoError(t, err)
	rewrite(t, logs[0], makeLogNewer)
	zipLog(t, logs[0], filepath.Join(c.Dir, "report.zip"))
	refused("replay info data", "replay cat data", "replay verify data", "replay state data", "replay repair data",
		"replay fork data --slot other", "replay prune data --keep 1", "replay info report.zip", "replay verify report.zip")

	refused("run")
}
