"""`match`: diseases ranked by a patient's features."""
