"""How right Caretaker is, against how issues really ended: in a backtest, between two of them, and live."""
