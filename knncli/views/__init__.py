"""What people see: tables, reports and charts."""
