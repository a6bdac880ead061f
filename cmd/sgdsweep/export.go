package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sgdsweep/sgdsweep/coordinator"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
	"github.com/sgdsweep/sgdsweep/results"
	"github.com/sgdsweep/sgdsweep/results/phase"
	"github.com/sgdsweep/sgdsweep/worker"
)

func exportCommand() *cobra.Command {
	var table, format, output string
	c := &cobra.Command{
		Use:   "export DIR",
		Short: "Print one table as CSV or LaTeX, during a run or after",
		Long: `Export prints one table from the results stored so far, with a warning if it is incomplete.
A risk sweep has curves, datasets, theory, best, complexity and scaling.
With keep it also has runs, and with a measure that is a vector, coordinates.
A mixing sweep has curves, rates and theory.`,
		Example: `  sgdsweep export out/figure1
  sgdsweep export out/figure1 --table best -o best.csv
  sgdsweep export out/figure1 --table best --format latex -o best.tex`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		RunE: func(c *cobra.Command, args []string) error {
			write := func(w io.Writer) error { return export(c.Context(), args[0], table, w) }
			switch format {
			case "csv":
			case "latex":
				write = asLaTeX(write)
			default:
				return badInput("--format: there is no format %q; choose csv or latex", format)
			}
			if output == "-" {
				return write(dataOutput())
			}
			if err := results.CheckExport(args[0], output, coordinator.JoinFile, coordinator.KeysFile); err != nil {
				return fmt.Errorf("-o: %w", err)
			}
			defer phase.Begin("writing " + output).End()
			return toFile(output, write)
		},
	}
	c.Flags().StringVar(&table, "table", "curves", "the table's `NAME`")
	c.Flags().StringVar(&format, "format", "csv", "`FORMAT` is csv, or latex for a table that needs booktabs")
	cobra.CheckErr(c.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(
		[]string{"csv", "latex"}, cobra.ShellCompDirectiveNoFileComp)))
	c.Flags().StringVarP(&output, "output", "o", "-", "write to `FILE`; - is standard output")
	cobra.CheckErr(c.RegisterFlagCompletionFunc("table", cobra.FixedCompletions(
		[]string{"curves", "datasets", "theory", "best", "complexity", "scaling", "runs", "coordinates", "rates"},
		cobra.ShellCompDirectiveNoFileComp)))
	return c
}

// asLaTeX converts a table while it is being written as CSV.
func asLaTeX(writeCSV func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		from, to := io.Pipe()
		converted := make(chan error)
		go func() {
			err := results.WriteLaTeX(w, from)
			from.CloseWithError(err)
			converted <- err
		}()
		err := writeCSV(to)
		to.CloseWithError(err)
		return cmp.Or(err, <-converted)
	}
}

// toFile replaces a file only by a whole table. A device or pipe is written to as it is.
func toFile(path string, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	if out, _ := os.Stdout.Stat(); os.SameFile(info, out) {
		return write(dataOutput()) // such as /dev/stdout, which the shell may have opened for appending
	}
	if path != "" && (err != nil || info.Mode().IsRegular()) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			if _, err := os.Lstat(path); err == nil {
				return badInput("-o: %s is a link that leads to no file; name the file itself", path)
			}
			target = path
		}
		return results.WriteFile(target, 0o666, func(f *os.File) error { return write(f) })
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return badInput("-o: %w; name a file", err)
	}
	return errors.Join(write(f), f.Close())
}

func export(ctx context.Context, dir, table string, w io.Writer) error {
	warn := func(warning string, err error) error {
		if warning != "" {
			fmt.Fprintln(stderr, "warning:", warning)
		}
		return err
	}
	return readFolder(ctx, dir,
		func(c *worker.Client, _ *pb.StatusResponse) error { return warn(exportLive(ctx, c, table, w)) },
		func(store *results.Store) error { return warn(store.Export(ctx, table, w)) })
}

func exportLive(ctx context.Context, c *worker.Client, table string, w io.Writer) (warning string, err error) {
	stream, err := c.Export(ctx, &pb.ExportRequest{Table: table})
	for err == nil {
		var piece *pb.ExportResponse
		if piece, err = stream.Recv(); err == nil {
			warning = piece.GetWarning()
			_, err = w.Write(piece.GetCsv())
		}
	}
	s := status.Convert(err)
	switch {
	case errors.Is(err, io.EOF):
		return warning, nil
	case s.Code() == codes.InvalidArgument:
		return "", badInput("%s", s.Message())
	default:
		return "", fmt.Errorf("the table broke off, perhaps because the run ended; export it again (%s)", s.Message())
	}
}
