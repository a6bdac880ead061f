package tables

import pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"

// Header returns the parameters of a sweep that the table's rows start with, and then its columns.
func (t *Table) Header(sweep *pb.Sweep) (names []string) {
	for _, c := range sweep.GetColumns() {
		if t.parameters(c) {
			names = append(names, c.GetName())
		}
	}
	return append(names, t.Columns...)
}

// Headers returns the header of each of a sweep's tables, by the table's name.
func Headers(sweep *pb.Sweep) map[string][]string {
	headers := map[string][]string{}
	for _, p := range producers[sweep.GetExperiment()] {
		for _, t := range p.tablesOf(sweep) {
			headers[t.Name] = t.Header(sweep)
		}
	}
	return headers
}
