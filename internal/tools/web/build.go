package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/internal/tools/notices"
)

const (
	indexFile = "index.html"
	// programFile is the packed program. It is small whether or not its host compresses.
	programFile = "game.bin"
	// runtimeFile belongs to the Go release that builds the program.
	runtimeFile = "wasm_exec.js"
	// noticesFile has what the licences of the program's parts ask for.
	noticesFile = "NOTICES.txt"
)

//go:embed page
var pageFiles embed.FS

// Page is a game's page that is to be built.
type Page struct {
	Name        string // of its storage
	Title       string // the default is Name
	Source      string // the folder of the main package
	LinkerFlags string
	Own         []string // modules that need no licence
	Dir         string
}

// Build writes the page's files, leaves any others in its folder alone, and returns how much it wrote.
func (p Page) Build(ctx context.Context) (size int64, err error) {
	if strings.TrimSpace(p.Name) == "" || strings.HasPrefix(p.Name, ".") || strings.ContainsAny(p.Name, `/\`) {
		return 0, fmt.Errorf("%.80q is no name for a game: give one such as island, and its folder after it", p.Name)
	}
	if stat, err := os.Stat(p.Source); err != nil || !stat.IsDir() {
		return 0, fmt.Errorf("%s is not a folder: name that of the game's main package", p.Source)
	}
	if err := p.checkFolder(); err != nil {
		return 0, err
	}
	files, err := p.files(ctx)
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(p.Dir, 0o755); err != nil {
		return 0, err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(p.Dir, name), data, 0o644); err != nil {
			return 0, err
		}
		size += int64(len(data))
	}
	return size, nil
}

// checkFolder refuses a folder that holds anything, unless that is an earlier build.
func (p Page) checkFolder() error {
	entries, _ := os.ReadDir(p.Dir)
	if _, err := os.Stat(filepath.Join(p.Dir, programFile)); err != nil && len(entries) > 0 {
		return fmt.Errorf("%s holds other files, which the page could overwrite: name another folder with --output", p.Dir)
	}
	return nil
}

func (p Page) files(ctx context.Context) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	entries, _ := pageFiles.ReadDir("page")
	for _, entry := range entries {
		files[entry.Name()], _ = pageFiles.ReadFile("page/" + entry.Name())
	}
	program, owed, err := p.compile(ctx)
	if err != nil {
		return nil, err
	}
	files[programFile], files[noticesFile] = pack(program), []byte(notices.Text(owed))
	root, err := p.goCommand(ctx, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	if files[runtimeFile], err = os.ReadFile(filepath.Join(root, "lib", "wasm", runtimeFile)); err != nil {
		return nil, err
	}
	var index bytes.Buffer
	sum := sha256.Sum256(program) // in the addresses of the program and of Go's runtime, so that no cache mixes those. The page's own scripts have none
	err = template.Must(template.New("").Parse(string(files[indexFile]))).Execute(&index, map[string]any{
		"Name": p.Name, "Title": cmp.Or(p.Title, p.Name), "Program": programFile, "Size": len(files[programFile]), "Build": fmt.Sprintf("%x", sum[:8]),
	})
	files[indexFile] = index.Bytes()
	return files, err
}

func (p Page) compile(ctx context.Context) (program []byte, owed []notices.Notice, err error) {
	temp, err := os.MkdirTemp("", "reprise-web-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(temp)
	path := filepath.Join(temp, "game.wasm")
	if _, err := p.goCommand(ctx, "build", "-trimpath", "-ldflags", "-s -w "+p.LinkerFlags, "-o", path, "."); err != nil {
		return nil, nil, fmt.Errorf("%s does not build for the browser, where a game uses package solo, and neither reprise nor cli:\n%w", p.Source, err)
	}
	program, err = os.ReadFile(path)
	if err == nil && !bytes.HasPrefix(program, []byte("\x00asm")) {
		err = fmt.Errorf("%s is not a main package: name the one that calls solo.Open", p.Source)
	}
	if err == nil {
		owed, err = notices.Gather(ctx, p.Source, []string{path}, p.Own)
	}
	return program, owed, err
}

// goCommand runs go for the browser, and returns what it prints.
func (p Page) goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = p.Source, append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(failed.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
