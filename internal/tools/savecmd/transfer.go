package savecmd

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/valid"
)

// maxImport is the most text that `save import` reads, in bytes.
const maxImport = 1 << 30

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export SLOT",
		Short:             "Print a slot as JSON",
		Long:              "Print a slot as JSON, one record to a line. `import` gives back the same slot.",
		Example:           "  reprise save export auto --dir data > auto.json",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: completeSlots(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			slot, err := source(cmd, args[0]).Read()
			if err != nil {
				return err
			}
			return writeDocument(cmd.OutOrStdout(), slot.Meta.Slot, slot, new(cmdline.Selection).Pick(slot.Records), "\n")
		}),
	}
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import FILE",
		Short:   "Make a slot from exported JSON",
		Long:    "Make a slot from what `export` printed, edited or not. A FILE of - is standard input.\nA record with a field, a case or a value that its type has no room for is refused.",
		Example: "  reprise save import auto.json --dir data --slot edited",
		Args:    cmdline.Takes(1, 1),
	}
	name := cmd.Flags().String("slot", "", "the new slot's `name` (default: the one in the file)")
	_ = cmd.RegisterFlagCompletionFunc("slot", completeSlots(-1)) // the flag exists
	force := addForce(cmd)
	unchecked := cmd.Flags().Bool("unchecked", false, "import records that do not fit the shapes of their types")
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		text, err := readText(cmd, args[0])
		if err != nil {
			return err
		}
		slot, err := readDocument(args[0], text, !*unchecked)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("slot") {
			slot.Meta.Slot = *name
		}
		if err := valid.SlotName(slot.Meta.Slot); err != nil {
			return fmt.Errorf("%w: give one with --slot", err)
		}
		return put(cmd, storeOf(cmd).File(slot.Meta.Slot), slot, *force, shapesOf(slot).lacking(slot.Records...))
	})
	return cmd
}

// readText returns a file as UTF-8, whichever encoding its BOM names.
func readText(cmd *cobra.Command, path string) ([]byte, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && (info.IsDir() || info.Size() > maxImport) {
			return nil, errNotImportable(path)
		}
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxImport+1))
	if len(text) > maxImport {
		return nil, errNotImportable(path)
	}
	return text, err
}

func errNotImportable(path string) error {
	return fmt.Errorf("%s: want a file of at most %d MiB", path, maxImport>>20)
}
