package replay

import (
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/internal/layout"
)

// Open opens a log file, the newest session of a data folder or of a folder of
// logs, or the session that a report was made of.
func Open(path string) (*Log, error) {
	switch isFolder, err := layout.IsFolder(path); {
	case err != nil:
		return nil, err
	case isFolder:
		return openNewest(path)
	case layout.IsReport(path):
		return openReport(path)
	}
	name := strings.TrimSuffix(filepath.Base(path), layout.LogExt)
	return folder{dir: filepath.Dir(path), odd: map[string]string{name: path}}.open(name)
}

func openNewest(path string) (*Log, error) {
	f := folder{dir: layout.LogFolder(path)}
	names, err := f.sessions()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, layout.NoLogs(path)
	}
	return f.open(names[len(names)-1])
}
