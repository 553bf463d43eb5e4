echo paid,-1 >> orders.csv
