package sweepfile

// Band is a figure's band. It has no edges if it is turned off.
type Band struct{ Low, High *RowFormula }

// AxisValue is an axis and one of its values, as it was typed.
type AxisValue struct {
	Name
	Value string
}

// readBand returns nil for true, which asks for the usual band of errors.
func readBand(key field) (*Band, error) {
	if len(key.value.items) == 2 {
		edges, err := readRowFormulas(key, 2)
		if err != nil {
			return nil, err
		}
		return &Band{edges[0], edges[1]}, nil
	}
	wanted, err := readBool(key)
	if err != nil {
		return nil, key.Errorf("band is %s; write false, or a formula for each of its two edges, "+
			"as in [risk_q10, risk_q90]", key.value.describe())
	}
	if wanted {
		return nil, nil
	}
	return &Band{}, nil
}

func readRelativeTo(key field) (values []AxisValue, err error) {
	if len(key.value.fields) == 0 {
		return nil, key.Errorf("relative_to is %s; name the curve to divide by, as in relative_to: {update: sgd}",
			key.value.describe())
	}
	for _, axis := range key.value.fields {
		if axis.value.kind != scalar {
			return nil, axis.Errorf("relative_to has %s for %s; give one value",
				axis.value.describe(), quote(axis.typed))
		}
		values = append(values, AxisValue{Name{axis.Place, axis.key}, axis.value.text})
	}
	return values, nil
}
