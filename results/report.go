package results

import "context"

const maxPanels, maxLines = 6, 8

type figure struct{}

func riskFigures(*reading) ([]figure, error)   { return nil, nil }
func mixingFigures(*reading) ([]figure, error) { return nil, nil }

// Publish writes the tables.
func (s *Store) Publish(ctx context.Context, _ string) (Summary, error) {
	r := s.newReading(ctx)
	files, err := r.everyPass(true)
	summary := r.summary()
	summary.Files = files
	return summary, err
}
